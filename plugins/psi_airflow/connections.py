"""URLs from Airflow's connections."""

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from psi_core.errors import InputError


def connection_url(connection_id: str) -> str:
    """A whole URL kept in the password field, where Airflow encrypts it; or else the connection's own URI."""
    try:
        connection = Connection.get(connection_id)
    except AirflowNotFoundException:
        raise InputError(f'Airflow has no connection "{connection_id}".') from None
    if connection.password and "://" in connection.password:
        return str(connection.password)
    if connection.conn_type == "sqlite" and connection.host:
        return f"sqlite:///{connection.host}"
    return str(connection.get_uri())
