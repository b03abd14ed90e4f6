# The production shape: Airflow on Celery, the product's own database, its HTTP service and a mail catcher.
# `make env` writes the passwords. docs/production.md says what has been run.

x-product: &product
  build: .
  image: psi-monitor:local
  pull_policy: build
  restart: unless-stopped
  # The variables that your monitor files name, such as WAREHOUSE_URL.
  env_file: monitors.env
  volumes:
    - ./config:/opt/psi/config:ro
    - ./data:/opt/psi/data
    - airflow-logs:/opt/psi/airflow/logs

x-product-settings: &product-settings
  PSI_DATABASE_URL: postgresql://psi:${PSI_DB_PASSWORD:?run make env}@psi-db:5432/psi
  PSI_MONITORS: /opt/psi/config/monitors
  PSI_TEST_MAIL_URL: mailto://mail:1025?from=psi@example.com&to=risk@example.com&mode=insecure

x-airflow-settings: &airflow-settings
  <<: *product-settings
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__DAGS_FOLDER: /opt/psi/dags
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make env}
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__API__BASE_URL: ${AIRFLOW_URL:-http://127.0.0.1:8080}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run make env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make env}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${AIRFLOW_DB_PASSWORD:?run make env}@airflow-db:5432/airflow
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://airflow:${AIRFLOW_DB_PASSWORD}@airflow-db:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make env}@redis:6379/0
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "4"

x-airflow: &airflow
  <<: *product
  environment: *airflow-settings
  depends_on:
    airflow-init: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    psi-db: {condition: service_healthy}

x-postgres: &postgres
  image: postgres:15
  restart: unless-stopped
  healthcheck:
    test: [CMD, pg_isready, -h, 127.0.0.1]
    interval: 5s
    retries: 20

services:
  airflow-db:
    <<: *postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${AIRFLOW_DB_PASSWORD}
    volumes: [airflow-db:/var/lib/postgresql/data]

  psi-db:
    <<: *postgres
    environment:
      POSTGRES_USER: psi
      POSTGRES_PASSWORD: ${PSI_DB_PASSWORD}
    ports: ["127.0.0.1:5433:5432"]
    volumes: [psi-db:/var/lib/postgresql/data]

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 20

  mail:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]

  airflow-init:
    <<: *product
    restart: "no"
    environment:
      <<: *airflow-settings
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make env}
    command:
      - bash
      - -c
      - >-
        airflow db migrate &&
        airflow users create --username admin --password "$$ADMIN_PASSWORD" --role Admin
        --firstname Admin --lastname Account --email admin@example.com &&
        airflow roles add-perms Viewer User --action can_read --resource Plugins
    depends_on:
      airflow-db: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:8080:8080"]

  # The services share a volume of logs, so none needs to serve them.
  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]

  psi-api:
    <<: *product
    environment:
      <<: *product-settings
      PSI_API_TOKEN: ${PSI_API_TOKEN:?run make env}
    command: [psi, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      psi-db: {condition: service_healthy}

volumes:
  airflow-db:
  airflow-logs:
  psi-db:
