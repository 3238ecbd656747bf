# revalue on outside servers: Prefect and MLflow on PostgreSQL, and the tables on S3. See docs/servers.md.
name: revalue

x-revalue: &revalue
  image: revalue:local
  build: { context: .., dockerfile: docker/Dockerfile }
  restart: unless-stopped

x-health: &health { interval: 15s, timeout: 20s, start_period: 2m }

x-client: &client
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?run docker/passwords.sh first}
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?run docker/passwords.sh first}
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: revalue
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?run docker/passwords.sh first}
  REVALUE_WEBHOOK_URL: ${REVALUE_WEBHOOK_URL:-}
  REVALUE_HEARTBEAT_URL: ${REVALUE_HEARTBEAT_URL:-}
  REVALUE_SMTP_PASSWORD: ${REVALUE_SMTP_PASSWORD:-}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: revalue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/passwords.sh first}
    configs: [{ source: databases, target: /docker-entrypoint-initdb.d/databases.sql }]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: { <<: *health, test: [CMD, pg_isready, -d, "postgresql://revalue@postgres:5432/mlflow"] }

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # The master, volume and filer ask for no password, so they stay on the container's own loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=1024
      -master.port=9333 -volume.port=8080 -volume.max=0 -volume.preStopSeconds=0 -filer.port=8888
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: revalue
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?run docker/passwords.sh first}
    volumes: [s3:/data]
    healthcheck: { <<: *health, test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"] }

  bucket:
    <<: *revalue
    restart: on-failure
    command:
      - sh
      - -c
      - >-
        s3() { curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 -u "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY"
        -H x-amz-content-sha256:UNSIGNED-PAYLOAD "$$@" "$$AWS_ENDPOINT_URL/revalue"; };
        s3 --head || s3 -X PUT
    environment: *client
    depends_on: { s3: { condition: service_healthy } }

  prefect:
    <<: *revalue
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_HOME: /data/prefect
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://revalue:${POSTGRES_PASSWORD:?run docker/passwords.sh first}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?run docker/passwords.sh first}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /data/prefect/ui
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      DO_NOT_TRACK: "1"
    ports: ["127.0.0.1:4200:4200"]
    healthcheck: { <<: *health, test: [CMD, curl, -fsS, "http://127.0.0.1:4200/api/health"] }
    depends_on: { postgres: { condition: service_healthy } }

  mlflow:
    <<: *revalue
    command: >-
      mlflow server --app-name basic-auth --host 0.0.0.0 --port 5000 --workers 1
      --backend-store-uri postgresql://revalue@postgres:5432/mlflow --artifacts-destination /data/artifacts
      --allowed-hosts mlflow:5000,127.0.0.1:5000,localhost:5000
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?run docker/passwords.sh first}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?run docker/passwords.sh first}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?run docker/passwords.sh first}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_MODEL_CATALOG_URI: ""
      DO_NOT_TRACK: "1"
    configs: [{ source: mlflow-auth, target: /etc/mlflow-auth.ini }]
    volumes: [mlflow:/data]
    ports: ["127.0.0.1:5000:5000"]
    healthcheck: { <<: *health, test: [CMD, curl, -fsS, "http://127.0.0.1:5000/health"] }
    depends_on: { postgres: { condition: service_healthy } }

  scheduler:
    <<: *revalue
    command: [sh, -c, "cp -n /etc/revalue.toml /data/; exec revalue schedule --home /data"]
    environment: *client
    configs: [{ source: settings, target: /etc/revalue.toml }]
    volumes: [workspace:/data]
    shm_size: 1g # for Chromium
    healthcheck: { <<: *health, test: [CMD-SHELL, "revalue status --home /data --json | grep -q 'scheduler_running.: true'"] }
    depends_on:
      prefect: { condition: service_healthy }
      mlflow: { condition: service_healthy }
      bucket: { condition: service_completed_successfully }

  web:
    <<: *revalue
    command: revalue web --home /data --host 0.0.0.0 --port 8000
    environment: *client
    volumes: [workspace:/data]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck: { <<: *health, test: [CMD, curl, -fsS, "http://127.0.0.1:8000/healthz"] }
    depends_on: { scheduler: { condition: service_healthy } }

configs:
  databases:
    content: |
      CREATE DATABASE prefect;
      CREATE DATABASE mlflow;
      CREATE DATABASE mlflow_users;
  mlflow-auth:
    content: |
      [mlflow]
      default_permission = NO_PERMISSIONS
      database_uri = postgresql://revalue@postgres:5432/mlflow_users
      admin_username = admin
      auth_cache_ttl_seconds = 60
  settings: # the workspace's first revalue.toml
    content: |
      [servers]
      prefect = "http://prefect:4200/api"
      mlflow = "http://mlflow:5000"
      tables = "s3://revalue/tables"

volumes: { postgres: {}, s3: {}, mlflow: {}, workspace: {} }
