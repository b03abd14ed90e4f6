"""The pipeline's steps, as plain functions. The DAG tasks, the `psi` command and the service all call these."""
