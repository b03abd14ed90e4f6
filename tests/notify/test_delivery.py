import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest

from psi_core.errors import InputError, PsiError
from psi_core.notify.channels import attempts
from psi_core.notify.delivery import claims, sending
from psi_core.pipeline import alerting, delivering, runs
from psi_core.pipeline.runtime import Runtime
from psi_core.store.outbox import update_message, waiting_messages
from tests.support.alerting import CALM, CRITICAL, WARNING, news
from tests.support.inboxes import HANG, webhook
from tests.support.monitors import week
from tests.support.servers import free_port, wait_until


def fill(timeline, *shapes):
    for number, shape in enumerate(shapes, 4):
        timeline.write(number, rows=3000, **shape)
        timeline.run(number, notify=True)


def waiting(timeline):
    with timeline.runtime.store.reading() as connection:
        return waiting_messages(connection)


def test_retries_back_off_and_keep_the_message_id(timeline, inbox, monkeypatch):
    pauses = []
    monkeypatch.setattr(attempts, "BACK_OFF", (1, 4))
    monkeypatch.setattr(attempts, "time", SimpleNamespace(sleep=pauses.append))
    inbox.answers = [500, 429]
    (message,) = timeline.play(4, CRITICAL)
    assert pauses == [1, 4]
    assert {(request.json["id"], request.headers["Idempotency-Key"]) for request in inbox.requests} == {
        (message["id"],) * 2
    }
    assert timeline.query("SELECT state, attempts, error FROM psi_outbox") == [("sent", 3, "")]


def test_undelivered_messages_fail_the_call_stay_and_later_go_in_order(on_each_store, inbox):
    timeline = on_each_store
    fill(timeline, WARNING, CRITICAL, CALM)
    inbox.status = 503
    with pytest.raises(PsiError, match=r"3 of 3 messages undelivered.*error 503"):
        timeline.deliver()
    assert [envelope.attempts for envelope in waiting(timeline)] == [3, 0, 0]
    inbox.status = 200
    assert (timeline.deliver(), timeline.deliver()) == (3, 0)
    assert [news(message)[0][1] for message in inbox.messages()] == ["new", "worse", "resolved"]


def test_a_message_that_is_refused_is_not_retried_and_holds_back_no_later_one(timeline, inbox):
    fill(timeline, WARNING, CRITICAL)
    inbox.answers = [400]
    with pytest.raises(PsiError, match="1 of 2 messages undelivered"):
        timeline.deliver()
    assert (len(inbox.requests), len(waiting(timeline))) == (2, 1)


def test_a_discarded_message_does_not_confuse_the_next(timeline):
    fill(timeline, WARNING, CRITICAL)
    first = waiting(timeline)[0]
    with timeline.runtime.store.writing("loans") as connection:
        update_message(connection, first.message_id, state="dropped")
    assert [news(message)[0][1] for message in timeline.play(6, CALM)] == ["worse", "resolved"]


def test_a_dead_or_unset_channel_never_blocks_the_others(timeline, inbox):
    with ThreadPoolExecutor() as pool, webhook() as dead:
        dead.status = HANG
        timeline.configure(notify=[{"url": dead.url()}, {"url": "${UNSET_CHAT_URL}"}, {"url": inbox.url()}])
        fill(timeline, CRITICAL)
        delivering = pool.submit(timeline.deliver)
        wait_until(lambda: inbox.accepted and dead.requests, "the live channel's message")
        assert len(dead.requests) == 1
        dead.status = 500
    with pytest.raises(PsiError, match=r"2 of 3 messages undelivered.*UNSET_CHAT_URL is not set"):
        delivering.result()


def test_workers_that_deliver_at_once_send_each_message_once(on_each_store, inbox):
    timeline, together = on_each_store, threading.Barrier(6)
    fill(timeline, WARNING, CRITICAL, CALM)
    inbox.delay, monitor = 0.05, timeline.monitor

    def work(_):
        runtime = Runtime(timeline.runtime.database_url)
        together.wait()
        sent = delivering.deliver(runtime, [monitor])
        runtime.store.close()
        return sent

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(work, range(6))) == 3
    assert [news(message)[0][1] for message in inbox.messages()] == ["new", "worse", "resolved"]


def test_a_claim_from_another_machine_holds_until_its_lease_ends(timeline, inbox, monkeypatch):
    monkeypatch.setattr(sending, "PATIENCE", 0.0)
    fill(timeline, CRITICAL)
    (envelope,) = waiting(timeline)
    with timeline.runtime.store.writing("loans") as connection:
        update_message(connection, envelope.message_id, claim="far", claimed_until=timeline.now + claims.LEASE)
    with pytest.raises(PsiError, match="another worker"):
        timeline.deliver()
    assert inbox.requests == []
    timeline.now += claims.LEASE + timedelta(seconds=1)
    assert timeline.deliver() == 1


def test_a_mended_url_gets_what_the_wrong_one_could_not(timeline, inbox):
    timeline.configure(notify=[{"url": f"json://127.0.0.1:{free_port()}/hook"}, {"url": inbox.url("other")}])
    with pytest.raises(PsiError, match="could not be reached"):
        timeline.play(4, WARNING)
    timeline.configure(notify=[{"url": inbox.url()}, {"url": inbox.url("other")}])
    assert timeline.deliver() == 1
    assert [news(message) for message in inbox.messages()] == [[("score", "new")]] * 2
    assert waiting(timeline) == []


@pytest.mark.parametrize("written_out", [True, False])
def test_no_secret_reaches_a_log_an_error_or_the_store(timeline, inbox, caplog, monkeypatch, written_out):
    urls = [
        f"json://ana:hunter2pw@127.0.0.1:{inbox.port}/hunter2path?+Authorization=hunter2header",
        f"mailto://ana:hunter2mail@127.0.0.1:{free_port()}?from=a@example.com&to=b@example.com&mode=insecure",
        "nosuchscheme://hunter2token",
    ]
    for at, url in enumerate(urls):
        monkeypatch.setenv(f"CHANNEL_{at}", url)
    timeline.configure(
        notify=[{"url": url if written_out else f"${{CHANNEL_{at}}}"} for at, url in enumerate(urls)],
        heartbeat=f"http://127.0.0.1:{inbox.port}/hunter2beat",
    )
    fill(timeline, CRITICAL)
    inbox.status = 500
    caplog.set_level(1)
    delivering.after_good_run(timeline.runtime, timeline.monitor)
    with pytest.raises(PsiError, match="3 of 3") as caught:
        timeline.deliver()
    timeline.runtime.store.close()
    stored = b"".join(path.read_bytes() for path in timeline.folder.glob("psi_home/psi.db*"))
    assert b"error 500" in stored
    assert "hunter2" not in caplog.text + str(caught.value) + stored.decode("latin-1")


def break_source(timeline, number):
    (timeline.folder / "data" / f"{number}.parquet").write_text("not Parquet")


def test_a_failed_run_is_told_once_and_a_good_run_of_that_period_resolves_it(on_each_store, inbox):
    timeline = on_each_store
    timeline.play(4, CALM)
    break_source(timeline, 5)
    for _ in range(2):
        with pytest.raises(PsiError):
            timeline.play(5)
    (message,) = inbox.messages()
    assert message["title"] == "CRITICAL loans, week of 2025-02-10: the run failed"
    assert "5.parquet" in message["message"]
    timeline.write(5)
    timeline.play(6, CALM)
    assert timeline.states() == ["open"]
    assert timeline.told(5) == [("pipeline", "resolved")]
    assert timeline.states() == ["resolved"]


def test_a_rerun_that_adds_no_revision_resolves_a_failure_and_the_next_failure_is_news(timeline, inbox):
    timeline.play(4, CALM)
    for cause in ("one", "another"):
        alerting.after_failure(timeline.runtime, timeline.monitor, week(4), cause, notify=True)
    assert [alert.finding.message for alert in timeline.alerts()] == ["The run failed: another"]
    timeline.play(4)
    alerting.after_failure(timeline.runtime, timeline.monitor, week(4), "one", notify=True)
    assert [news(message)[0][1] for message in inbox.messages()] == ["new", "resolved", "new"]


def test_a_silent_run_stores_its_failure_and_sends_nothing(timeline, inbox):
    alerting.after_failure(timeline.runtime, timeline.monitor, week(4), "why", notify=False)
    assert (timeline.states(), inbox.requests) == (["open"], [])


def test_a_failure_of_the_store_is_sent_directly_to_those_who_take_it(timeline, inbox):
    timeline.configure(notify=[{"url": inbox.url("ops")}, {"url": inbox.url("modellers"), "kinds": "drift"}])
    runtime = Runtime(f"postgresql://psi:hunter2@127.0.0.1:{free_port()}/psi", clock=lambda: timeline.now)
    with pytest.raises(PsiError, match="cannot use the store"):
        runs.run(runtime, timeline.monitor, week(4), started_by="test", notify=True)
    (request,) = inbox.requests
    assert (request.path, news(request.json)) == ("/ops", [("pipeline", "new")])
    assert "cannot use the store" in request.json["message"]
    assert b"hunter2" not in request.body


def test_a_failure_that_cannot_be_told_hides_not_the_failure_itself(timeline, inbox, caplog):
    break_source(timeline, 4)
    inbox.status = 500
    with pytest.raises(InputError, match=r"4\.parquet"):
        timeline.play(4)
    assert "did not reach every channel" in caplog.text
    assert len(waiting(timeline)) == 1


def test_the_heartbeat_follows_only_a_good_run_and_cannot_fail_it(timeline, inbox, caplog):
    with webhook() as watcher:
        timeline.configure(heartbeat=f"http://127.0.0.1:{watcher.port}/ping/{{monitor}}")
        fill(timeline, CRITICAL)
        inbox.status = 500
        with pytest.raises(PsiError):
            delivering.finish(timeline.runtime, timeline.monitor)
        assert watcher.requests == []
        inbox.status = 200
        delivering.finish(timeline.runtime, timeline.monitor)
        assert [request.path for request in watcher.requests] == ["/ping/loans"]
    with caplog.at_level(logging.WARNING):
        delivering.finish(timeline.runtime, timeline.monitor)
    assert "The heartbeat of loans failed: it could not be reached." in caplog.text
