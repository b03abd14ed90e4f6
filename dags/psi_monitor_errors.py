"""Shows broken monitor files as an Airflow import error. It holds no DAG, so the other monitors keep running."""

from psi_airflow.dags import raise_for_broken_files

raise_for_broken_files()
