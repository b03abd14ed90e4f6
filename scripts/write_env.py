"""Writes random passwords for docker-compose.yml into .env, and an empty monitors.env. It replaces nothing."""

import base64
import os
import secrets
from pathlib import Path

NAMES = (
    "AIRFLOW_ADMIN_PASSWORD",
    "AIRFLOW_DB_PASSWORD",
    "AIRFLOW_JWT_SECRET",
    "AIRFLOW_SECRET_KEY",
    "PSI_API_TOKEN",
    "PSI_DB_PASSWORD",
    "REDIS_PASSWORD",
)

os.umask(0o077)
values = {name: secrets.token_hex(32) for name in NAMES}
values["AIRFLOW_FERNET_KEY"] = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
contents = {
    ".env": "".join(f"{name}={value}\n" for name, value in values.items()),
    "monitors.env": "# The variables that your monitor files name, one NAME=value to a line.\n",
}
for name, text in contents.items():
    if Path(name).exists():
        print(f"Kept {name}.")
    else:
        Path(name).write_text(text)
        print(f"Wrote {name}.")
