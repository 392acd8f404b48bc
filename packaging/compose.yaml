# The server with PostgreSQL: see docs/install.md.
name: saytag

services:
  cloud:
    build:
      context: ..
      dockerfile: packaging/Containerfile
    environment:
      # The database is reached through its socket, so it needs no network and no password.
      SAYTAG_CLOUD_DATABASE: postgres://saytag@/saytag?host=/run/postgresql
    ports: ["7443:7443"]
    volumes: ["home:/var/lib/saytag-cloud", "socket:/run/postgresql"]
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: postgres:17
    network_mode: none
    environment:
      POSTGRES_USER: saytag
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: ["data:/var/lib/postgresql/data", "socket:/var/run/postgresql"]
    healthcheck:
      # While it sets itself up, it listens on the socket only.
      test: ["CMD", "pg_isready", "--host=localhost", "--username=saytag"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  home:
  socket:
