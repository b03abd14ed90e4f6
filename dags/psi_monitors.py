"""The Airflow DAGs of every monitor file in PSI_MONITORS (default: config/monitors)."""

from psi_airflow import build_dags

globals().update(build_dags())
