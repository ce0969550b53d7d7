# Copy .env.example to .env, set the two passwords, then: docker compose up --build --scale worker=2
name: gieok

x-gieok: &gieok
  build: .
  init: true
  restart: unless-stopped
  # Longer than the 30 s in which a worker finishes its runs.
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: .env, required: false }]
  environment:
    GIEOK_DATABASE_URL: postgresql://gieok@postgres/gieok
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    GIEOK_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0
  volumes: ["models:/home/gieok/.cache"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  api:
    <<: *gieok
    ports: ["127.0.0.1:${GIEOK_PORT:-2026}:2026"]

  # The same program with no published port: it takes runs from the queue.
  worker:
    <<: *gieok

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1gb
    # An error's message and statement can quote a user's text, and a recycled WAL file keeps erased bytes.
    command: [postgres, -c, log_min_messages=fatal, -c, log_min_error_statement=panic, -c, wal_recycle=off, -c, max_connections=300]
    environment:
      POSTGRES_USER: gieok
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP: while the image first sets itself up, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gieok]
      interval: 5s
      retries: 12

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    user: redis
    # Streams pass through it, so nothing is written to disk. Queued runs are recovered from Postgres.
    command: [sh, -c, 'exec redis-server --save "" --appendonly no --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

volumes:
  postgres:
  models:
