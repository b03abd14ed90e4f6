"""The Airflow layer: DAGs, their tasks and the UI plugin. No other package imports Airflow."""
