import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from psi_core.config.notify import Channel
from psi_core.errors import PsiError
from psi_core.notify.channels import attempts, services
from psi_core.notify.delivery import sending
from psi_core.notify.delivery.sending import send_directly
from psi_core.notify.news import MessageReason, News
from psi_core.pipeline.checks.channels import check_channels
from psi_core.pipeline.runtime import Runtime
from psi_core.stats.alert_kinds import Severity
from tests.support.alerting import CALM, CRITICAL, WARNING, news
from tests.support.chats import PASTED, SECRET, TEAMS_HOST, TOKEN, Chats
from tests.support.inboxes import HANG, Reply, redirect_to, webhook
from tests.support.messages import LINK, LIVELY, crowded, item, message, send

OTHER_FORMS = [
    f"dingtalk://{TOKEN}",
    f"feishu://{TOKEN}",
    f"lark://{TOKEN}/",
    f"wecombot://{TOKEN}",
    f"slack://T1JJ3T3L2/A1BRTD4JD/{TOKEN}",
    f"workflows://{TEAMS_HOST}/643e69f8/{TOKEN}",
    f"workflows://{TEAMS_HOST}:443/643e69f8/{TOKEN}?pa=yes",
    PASTED["teams"].replace("direct/", "direct/cu/20/"),
    PASTED["dingtalk"].replace("robot/", "robot%2F") + "\n",
    PASTED["dingtalk"].replace("https", "jsons").replace("?", "?-"),
    PASTED["feishu"].replace("https", "jsons"),
]
each_service = pytest.mark.parametrize("url", PASTED.values(), ids=PASTED)


@pytest.fixture(autouse=True)
def chats(monkeypatch):
    with webhook(Chats()) as server:
        redirect_to(server, monkeypatch)
        yield server


@pytest.fixture
def sleeps(timeline, chats, monkeypatch):
    """Sleeping moves the timeline's clock, which the services follow."""
    slept = []

    def sleep(seconds):
        slept.append(seconds)
        timeline.now += timedelta(seconds=seconds)

    monkeypatch.setattr(attempts, "time", SimpleNamespace(sleep=sleep))
    chats.clock = lambda: timeline.now.timestamp()
    return slept


@pytest.mark.parametrize("url", [*PASTED.values(), *OTHER_FORMS])
def test_a_message_says_what_moved_how_much_since_when_and_where_to_look(chats, url):
    attempt = send(url, message(item("risk_score")))
    assert (attempt.sent, attempt.problem) == (True, "")
    (shown,) = chats.shown
    assert shown.startswith("CRITICAL card_fraud, week of 2026-03-02: drift in risk_score\n")
    assert f"risk_score moved (since week of 2026-02-16): {item('risk_score').finding.message}" in shown
    assert "psi alerts ack 7" in shown
    assert LINK in shown


@pytest.mark.parametrize(
    "url",
    [
        PASTED["dingtalk"] + "&secret={}",
        PASTED["feishu"] + "?secret={}",
        PASTED["lark"] + "&secret={}",
        f"feishu://{TOKEN}?secret={{}}",
    ],
)
def test_a_message_is_signed_with_the_secret(chats, url):
    chats.secret = SECRET
    assert "signature is missing or wrong" in send(url.format("other"), message(item("x"))).problem
    assert send(url.format(SECRET), message(item("x"))).sent


def test_dingtalks_short_form_takes_a_secret_and_people_to_mention(chats):
    chats.secret = "SEC12ab"
    assert send(f"dingtalk://SEC12ab@{TOKEN}/13800000000", message(item("x"))).sent
    assert chats.requests[0].json["at"] == {"atMobiles": ["13800000000"]}


@each_service
@pytest.mark.parametrize("status", [429, 500, HANG])
def test_a_busy_broken_or_silent_service_is_tried_three_times(chats, monkeypatch, url, status):
    monkeypatch.setattr(services, "_READ_SECONDS", 0.05 if status == HANG else 10)
    chats.status = status
    attempt = send(url, message(item("risk_score")))
    assert (attempt.sent, attempt.is_refusal, attempt.number) == (False, False, 3)
    assert ("in time" if status == HANG else f"error {status}") in attempt.problem


@each_service
@pytest.mark.parametrize("status", [302, 404])
def test_a_refusal_or_a_redirect_is_no_delivery_and_is_not_tried_again(chats, url, status):
    chats.answers = [status]
    attempt = send(url, message(item("risk_score")))
    assert (attempt.sent, attempt.problem, len(chats.requests)) == (False, f"it answered with error {status}", 1)


@each_service
def test_a_wrong_token_is_a_refusal_whatever_the_status(chats, url):
    attempt = send(url.replace(TOKEN, "wrong"), message(item("x")))
    assert (attempt.sent, attempt.is_refusal, len(chats.requests)) == (False, True, 1)


@each_service
def test_a_proxys_page_is_no_delivery(chats, url):
    chats.status = Reply(200, "\n<!DOCTYPE html><title>Log in</title>")
    attempt = send(url, message(item("x")))
    assert (attempt.sent, attempt.is_refusal, "proxy" in attempt.problem) == (False, False, True)


def test_a_retired_address_of_teams_says_what_to_do(chats):
    attempt = send(f"workflows://prod-1.westeurope.logic.azure.com/643e69f8/{TOKEN}", message(item("x")))
    assert "Paste the whole URL" in attempt.problem
    assert ".com/workflows/643e69f8/triggers/manual/paths/invoke?api-version=2016-06-01&" in chats.requests[0].path


@each_service
@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_overlong_message_is_summarised_to_fit_and_counts_every_alert(chats, url, language):
    assert send(url, crowded(language)).sent
    (body,) = chats.shown
    rest = re.search(r"(?:and|另外) (\d+)", body := body.partition("\n")[2])
    assert body.count("交易_") + int(rest[1]) == 500
    assert "0.31" in body.split("交易_0_")[1].splitlines()[0]
    assert LINK in body


@each_service
def test_a_chinese_digest_of_many_monitors_fills_the_room_and_counts_the_rest(chats, url):
    chinese = message(item("评分"), item("金额"), language="zh")
    sections = tuple(replace(chinese.sections[0], monitor=f"{'信用卡申请评分模型' * 3}_{at}") for at in range(200))
    assert send(url, replace(chinese, why=MessageReason.DIGEST, sections=sections, link=LINK)).sent
    (body,), (request,) = chats.shown, chats.requests
    rest = re.search(r"(\d+)\D*$", body.splitlines()[-2]) if "slack" not in url else None
    assert body.count("严重 信用卡") + int(rest[1] if rest else 0) == 200
    assert len(request.body) > (1_800 if "weixin" in url else 13_000)


def test_what_has_changed_comes_first_and_all_that_is_open_takes_one_line(chats):
    old = [item(f"old_{at}", news=News.ONGOING) for at in range(50)]
    send(PASTED["teams"], message(*old, item("fresh", severity=Severity.WARNING)))
    assert chats.shown[0].splitlines()[1].startswith("fresh moved")
    assert chats.shown[0].endswith("Still open: old_0 (since week of 2026-02-16), old_1, old_2 and 47 more.")


@each_service
def test_data_brings_no_mention_markup_or_line_into_a_chat(chats, url):
    send(url, message(item(LIVELY, LIVELY)))
    assert not re.search(r"<|&lt;|@|\]\(|https://|\nBcc|\\", chats.shown[0].replace(LINK, ""))
    assert not re.search(b'"mention"|"TextBlock"', chats.requests[0].body)
    assert "slack" not in url or chats.requests[0].json["mrkdwn"] is False


@pytest.mark.parametrize(("banned", "has_link"), [("gambling", True), ("https://", False)])
def test_a_message_whose_text_is_refused_goes_as_its_title_and_where_to_read_it(chats, banned, has_link):
    chats.banned = banned
    attempt = send(PASTED["dingtalk"], message(item("purpose", "gambling")))
    assert attempt.sent
    assert attempt.problem.startswith("its text was left out, because DingTalk answered with error 430102")
    assert ("drift in purpose" in chats.shown[0], LINK in chats.shown[0]) == (True, has_link)


def from_a_new_worker(timeline, url):
    """Sends a message with nothing in common with other workers but the store."""
    runtime = Runtime(timeline.runtime.database_url, clock=lambda: timeline.now)
    try:
        send_directly(runtime, [(Channel(url=url), message(item("x")))])
    finally:
        runtime.store.close()


@pytest.mark.parametrize(
    ("name", "count"), [("dingtalk", 22), ("wecom", 22), ("feishu", 7), ("teams", 6), ("slack", 3)]
)
def test_workers_keep_to_a_services_rate_limit_together(timeline, chats, sleeps, name, count):
    for _ in range(count):
        from_a_new_worker(timeline, PASTED[name])
    assert len(chats.requests) == len(chats.shown) == count
    assert 0 < sum(sleeps) < 65


def test_dingtalks_block_is_waited_out_in_the_outbox_and_not_in_a_task(timeline, chats, sleeps):
    timeline.configure(notify=[{"url": PASTED["dingtalk"]}])
    timeline.play(4, CALM)
    chats.answers = [Reply(200, '{"errcode": 410100, "errmsg": "发送速度太快而限流"}')]
    with pytest.raises(PsiError, match="too many messages, and it takes no more messages for 10 min"):
        timeline.play(5, CRITICAL)
    timeline.now += timedelta(minutes=5)
    with pytest.raises(PsiError, match="5 min"):
        timeline.deliver()
    assert (len(chats.requests), sleeps) == (1, [])
    timeline.now += timedelta(minutes=5)
    assert (timeline.deliver(), len(chats.shown)) == (1, 1)


def test_a_short_retry_after_is_slept(timeline, inbox, sleeps):
    inbox.answers = [Reply(429, "", {"Retry-After": "7"}), Reply(503, "", {"Retry-After": "soon"})]
    assert (len(timeline.play(4, CRITICAL)), sleeps) == (1, [7])


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_holds_for_every_worker(on_each_store, inbox, as_date):
    when = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True) if as_date else "3600"
    inbox.answers = [Reply(503, "", {"Retry-After": when})]
    for _ in range(2):
        with pytest.raises(PsiError, match="no more messages for 60 min"):
            from_a_new_worker(on_each_store, inbox.url())
    on_each_store.now += timedelta(hours=1)
    from_a_new_worker(on_each_store, inbox.url())
    assert (len(inbox.requests), len(inbox.accepted)) == (2, 1)


def test_a_refusing_channel_is_reported_once_and_gets_everything_when_mended(
    timeline, inbox, chats, monkeypatch, caplog
):
    chats.secret = SECRET
    caplog.set_level(1)
    monkeypatch.setenv("DING", PASTED["dingtalk"] + "&secret=hunter2wrong")
    others = [{"url": inbox.url("ops"), "kinds": "pipeline", "language": "zh"}, {"url": inbox.url(), "kinds": "drift"}]
    timeline.configure(notify=[{"url": "${DING}"}, *others])
    for number, shape in enumerate([WARNING, CRITICAL], 4):
        with pytest.raises(PsiError, match=r'Channel "DING": DingTalk answered with error 310000: the signature'):
            timeline.play(number, shape)
    (notice,) = inbox.messages("ops")
    assert (notice["reason"], notice["title"]) == ("refusal", "loans：消息无法送达通知渠道“DING”")
    assert re.search("WARNING loans, week of 2025-02-03.*error 310000", notice["message"], re.DOTALL)
    assert [news(message) for message in inbox.messages("hook")] == [[("score", "new")], [("score", "worse")]]
    with pytest.raises(PsiError, match=r'refused messages wait: 2\. Channel "DING": .*310000'):
        list(check_channels(timeline.runtime, "loans", timeline.monitor.settings, send=False))
    monkeypatch.setenv("DING", f"{PASTED['dingtalk']}&secret={SECRET}")
    assert timeline.deliver() == 2
    assert [shown.split()[0] for shown in chats.shown] == ["WARNING", "CRITICAL"]
    assert len(list(check_channels(timeline.runtime, "loans", timeline.monitor.settings, send=False))) == 3
    assert "hunter2" not in caplog.text + json.dumps(inbox.messages())


@pytest.mark.parametrize("mishap", ["down", "killed"])
def test_the_notice_of_a_refusal_is_never_lost(timeline, inbox, chats, monkeypatch, mishap):
    chats.keyword = "not in any message"
    timeline.configure(notify=[{"url": PASTED["dingtalk"]}, {"url": inbox.url(), "kinds": "pipeline"}])
    with monkeypatch.context() as patch:
        if mishap == "down":
            inbox.answers = [503] * 3
        else:
            patch.setattr(sending, "add_notices", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises((PsiError, KeyboardInterrupt)):
            timeline.play(4, WARNING)
    assert inbox.messages() == []
    for number, shape in enumerate([CRITICAL, CALM], 5):
        with pytest.raises(PsiError, match="keyword"):
            timeline.play(number, shape)
    assert [notice["reason"] for notice in inbox.messages()] == ["refusal"]


def test_old_refusals_take_no_turns_from_a_new_message(timeline, chats):
    chats.keyword = "CRITICAL"
    timeline.configure(notify=[{"url": PASTED["dingtalk"], "all_clear": True}])
    for number, shape in enumerate([CALM, CALM, CALM, CRITICAL], 4):
        chats.requests.clear()
        with pytest.raises(PsiError, match="keyword"):
            timeline.play(number, shape)
    assert [b"CRITICAL" in request.body for request in chats.requests] == [False, True, False, False]


def test_no_pasted_secret_reaches_a_log_an_error_or_the_store(timeline, chats, caplog):
    chats.status = Reply(400, json.dumps({"errcode": 1, "code": 1, "errmsg": TOKEN, "msg": TOKEN}))
    signed = [f"{PASTED[name]}&secret={SECRET}" for name in ("dingtalk", "feishu")]
    timeline.configure(notify=[{"url": url} for url in (*PASTED.values(), *signed)])
    caplog.set_level(1)
    with pytest.raises(PsiError, match="8 of 8") as caught:
        timeline.play(4, CRITICAL)
    timeline.runtime.store.close()
    stored = b"".join(path.read_bytes() for path in timeline.folder.glob("psi_home/psi.db*"))
    assert b"error 400" in stored
    assert "hunter2" not in caplog.text + str(caught.value) + stored.decode("latin-1")
