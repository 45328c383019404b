# `docker compose up -d` runs a Neo4j, for studies made with `--graph bolt://localhost:7687`.
# `docker compose --profile lab up -d` adds the dashboard and scheduled retraining. docs/lab.md has the settings.
x-grainkg: &grainkg
  build: .
  profiles: [lab]
  restart: unless-stopped
  init: true
  user: ${GRAINKG_USER:-1000:1000}
  depends_on:
    neo4j: {condition: service_healthy}
  volumes:
    - {type: bind, source: "${GRAINKG_STUDY:-./study}", target: /study, bind: {create_host_path: false}}
    - {type: bind, source: "${GRAINKG_INBOX:-./inbox}", target: /inbox, bind: {create_host_path: false}, read_only: true}

x-environment: &environment
  GRAINKG_GRAPH: bolt://neo4j:7687
  NEO4J_PASSWORD: ${NEO4J_PASSWORD:-}
  GRAINKG_DEVICE: ${GRAINKG_DEVICE:-}
  TZ: ${TZ:-UTC}

services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    ports:
      - 127.0.0.1:7687:7687  # Bolt
      - 127.0.0.1:7474:7474  # Neo4j Browser
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 characters or more, with no /}
      # The heap is a share of whatever memory Docker has, and the system's own cache does the rest.
      JAVA_TOOL_OPTIONS: -XX:MaxRAMPercentage=40 -XX:+ExitOnOutOfMemoryError
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-256m}
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0  # no LOAD CSV from the network
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, http://localhost:7474]
      interval: 5s
      retries: 30

  dashboard:
    <<: *grainkg
    command: dashboard --host 0.0.0.0 --no-browser
    ports:
      - ${GRAINKG_LISTEN:-127.0.0.1:8501}:8501
    environment:
      <<: *environment
      GRAINKG_DASHBOARD_PASSWORD: ${GRAINKG_DASHBOARD_PASSWORD:-}  # it refuses to start without one

  retrain:
    <<: *grainkg
    command: retrain --from /inbox --cron "${GRAINKG_CRON:-0 2 * * *}" ${GRAINKG_SHEET:+--sheet "/inbox/$GRAINKG_SHEET"}
    environment: *environment

volumes:
  neo4j-data:
