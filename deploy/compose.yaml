name: millrace

services:
  hub:
    build: {context: .., dockerfile: deploy/Dockerfile}
    env_file: .env # OPS_TOKEN, and every other variable that the configuration names
    environment:
      MILLRACE_CONFIG: /etc/millrace-tokens.yaml:/etc/millrace/millrace.yaml
      MILLRACE_DATABASE: postgres://millrace:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/millrace
    volumes:
      - ./tokens.yaml:/etc/millrace-tokens.yaml:ro
      # The folder, since a mounted file keeps its old content once an editor has replaced it.
      - ${CONFIG_FOLDER:-../examples/starter}:/etc/millrace:ro
    ports:
      - 127.0.0.1:8080:8080 # add TLS before you publish it further
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 45s # running calls get 30 s, and are then recorded
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: millrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's temporary server does not answer while it creates the database.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, millrace]
      interval: 2s
      retries: 60
    shm_size: 256m
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  postgres:
