# A fleet on one host. It needs four secrets in .env, and has no defaults: see docs/fleet.md.
name: selfplay

x-database: &database
  SELFPLAY_DATABASE_URL: postgresql://selfplay:${POSTGRES_PASSWORD:?see docs/fleet.md}@postgres:5432/selfplay

x-broker: &broker
  SELFPLAY_BROKER_URL: redis://:${REDIS_PASSWORD:?see docs/fleet.md}@redis:6379/0

x-worker: &worker
  environment:
    <<: *broker
    SELFPLAY_URL: http://api:8000
    SELFPLAY_TOKEN: ${SELFPLAY_WORKER_TOKEN:?see docs/fleet.md}
  volumes: ["cache:/cache"]
  depends_on:
    api: { condition: service_healthy }
  healthcheck:
    test: ["CMD-SHELL", "find /cache/reported -mmin -1 | grep -q ."]
    interval: 30s
    start_period: 60s
  init: true
  stop_grace_period: 30s
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: selfplay
      POSTGRES_DB: selfplay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/fleet.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--dbname", "postgresql://selfplay@127.0.0.1:5432/selfplay"]
      interval: 5s
    restart: unless-stopped

  # It carries only job ids, which the scheduler sends again, so it keeps nothing on disk.
  redis:
    image: redis:7
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?see docs/fleet.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/fleet.md}
    ports: ["${SELFPLAY_BIND:-127.0.0.1}:6379:6379"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
    restart: unless-stopped

  migrate:
    build: &cpu-image
      context: .
      args: { TORCH_INDEX: "${TORCH_INDEX:-}" }
    command: ["selfplay", "db", "upgrade", "--data-dir", "/data"]
    environment:
      <<: *database
      SELFPLAY_TOKEN: ${SELFPLAY_TOKEN:?see docs/fleet.md}
      SELFPLAY_WORKER_TOKEN: ${SELFPLAY_WORKER_TOKEN:?see docs/fleet.md}
    depends_on:
      postgres: { condition: service_healthy }

  api:
    build: *cpu-image
    command: ["selfplay", "serve", "--host", "0.0.0.0", "--port", "8000", "--processes", "2", "--data-dir", "/data"]
    environment:
      <<: [*database, *broker]
      # Each of these is passed on if .env or the shell sets it, and otherwise stays unset.
      FORWARDED_ALLOW_IPS:
      SELFPLAY_PATH_PREFIX:
      SELFPLAY_LEASE_SECONDS:
      SELFPLAY_MAX_UPLOAD_BYTES:
      SELFPLAY_REQUESTS_PER_MINUTE:
      SELFPLAY_BLOB_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT:
      AWS_ALLOW_HTTP:
    ports: ["${SELFPLAY_BIND:-127.0.0.1}:8000:8000"]
    volumes: ["files:/data"]
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 30s
    init: true
    restart: unless-stopped

  worker:
    <<: *worker
    build: *cpu-image
    command: ["selfplay", "worker", "--device", "cpu", "--jobs", "2", "--cache-dir", "/cache"]

  gpu-worker:
    <<: *worker
    profiles: ["gpu"]
    build:
      context: .
      dockerfile: Dockerfile.gpu
      args: { TORCH_INDEX: "${GPU_TORCH_INDEX:-}" }
    command: ["selfplay", "worker", "--device", "auto", "--cache-dir", "/cache"]
    volumes: ["gpu-cache:/cache"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: ["gpu"] }]

volumes:
  postgres:
  files:
  cache:
  gpu-cache:
