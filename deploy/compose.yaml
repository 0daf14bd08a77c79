# Two replicas of each service behind a load balancer. See docs/deployment.md.
name: commonplace

x-process: &process
  image: ${COMMONPLACE_IMAGE:-commonplace}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *process
  restart: unless-stopped
  stop_grace_period: 30s
  deploy:
    replicas: 2
  networks: [back, outside]
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    migrate: {condition: service_completed_successfully}

x-settings:
  - &process-settings
    COMMONPLACE_METRICS_LISTEN: 0.0.0.0:9464
    COMMONPLACE_DRAIN_SECONDS: "5"
    OTEL_TRACES_SAMPLER: parentbased_traceidratio
    OTEL_TRACES_SAMPLER_ARG: ${TRACE_RATIO:-0.01}
    # Passed on only when set.
    COMMONPLACE_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
    COMMONPLACE_LOG:
  - &database
    COMMONPLACE_DATABASE_URL: postgres://commonplace:${POSTGRES_PASSWORD:?see docs/deployment.md}@postgres/commonplace
  - &engram-key
    COMMONPLACE_ENGRAM_KEY: ${ENGRAM_KEY:?see docs/deployment.md}
  - &nats
    COMMONPLACE_NATS_URL: nats://commonplace:${NATS_PASSWORD:?see docs/deployment.md}@nats:4222
  - &knowledge
    <<: [*process-settings, *database, *nats]
    COMMONPLACE_LISTEN: 0.0.0.0:7778
    COMMONPLACE_MEMORY_BUDGET:

services:
  balancer:
    image: ${HAPROXY_IMAGE:-haproxy:3.2}
    restart: unless-stopped
    ports: ["${PUBLISH:-127.0.0.1:7777}:7777"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    networks: [edge, front]

  gateway:
    <<: *service
    command: [serve, gateway]
    networks: [front, back, outside]
    environment:
      <<: [*process-settings, *engram-key]
      COMMONPLACE_LISTEN: 0.0.0.0:7777
      COMMONPLACE_BEHIND_TLS_PROXY: "true"
      COMMONPLACE_TRUSTED_PROXIES: ${FRONT_SUBNET:-172.16.77.0/24}
      COMMONPLACE_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:7777}
      COMMONPLACE_COMMIT_URL: http://commit:7778
      COMMONPLACE_SEARCH_URL: http://search:7778
      COMMONPLACE_ENGRAM_URL: http://engram:7778
      COMMONPLACE_REDIS_URL: redis://default:${REDIS_PASSWORD:?see docs/deployment.md}@redis
      COMMONPLACE_ENGRAMS:
      COMMONPLACE_RATE_WRITE:
      COMMONPLACE_RATE_SEARCH:
      COMMONPLACE_RATE_RECENT:
      COMMONPLACE_RATE_READ:
      COMMONPLACE_RATE_DOCS:
      COMMONPLACE_RATE_GLOBAL_WRITE:
      COMMONPLACE_RATE_GLOBAL_SEARCH:
      COMMONPLACE_RATE_GLOBAL_ALL:
      COMMONPLACE_RATE_TOKEN:

  commit:
    <<: *service
    command: [serve, commit]
    environment: *knowledge

  search:
    <<: *service
    command: [serve, search]
    environment:
      <<: *knowledge
      COMMONPLACE_EMBED_URL: http://embed:7778

  embed:
    <<: *service
    command: [serve, embed]
    environment:
      <<: [*process-settings, *database, *nats]
      COMMONPLACE_LISTEN: 0.0.0.0:7778
      # A thread's low priority counts only inside its container, so an import must not get every core.
      COMMONPLACE_EMBED_THREADS: ${COMMONPLACE_EMBED_THREADS:-1}
      COMMONPLACE_EMBED_MODEL:
      COMMONPLACE_EMBED_ENDPOINT:
      COMMONPLACE_EMBED_API_KEY:
      COMMONPLACE_EMBED_QUERY_PREFIX:
      COMMONPLACE_EMBED_PASSAGE_PREFIX:

  engram:
    <<: *service
    command: [serve, engram]
    environment:
      <<: [*process-settings, *database, *engram-key]
      COMMONPLACE_LISTEN: 0.0.0.0:7778

  migrate:
    <<: *process
    command: [migrate]
    environment: *database
    networks: [back]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    command:
      - postgres
      - --max_connections=300
      - --shared_buffers=256MB
      # Statements that fail, and the details of errors, would be logged with users' text in them.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    shm_size: 256m
    environment:
      # From 18 on, the image would otherwise keep its data outside this volume.
      PGDATA: /var/lib/postgresql/data
      POSTGRES_USER: commonplace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=commonplace]
      interval: 2s
      retries: 90

  redis:
    image: ${REDIS_IMAGE:-redis:7}
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    networks: [back]

  nats:
    image: ${NATS_IMAGE:-nats:2}
    restart: unless-stopped
    command: [--user, commonplace, --pass, "${NATS_PASSWORD}"]
    networks: [back]

  collector:
    profiles: [telemetry]
    image: ${COLLECTOR_IMAGE:-otel/opentelemetry-collector:0.135.0}
    restart: unless-stopped
    volumes: ["./telemetry/collector.yaml:/etc/otelcol/config.yaml:ro"]
    networks: [back, outside]

  jaeger:
    profiles: [telemetry]
    image: ${JAEGER_IMAGE:-jaegertracing/jaeger:2.10.0}
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]
    networks: [back, monitoring]

  prometheus:
    profiles: [telemetry]
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    restart: unless-stopped
    volumes:
      - ./telemetry/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./telemetry/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    networks: [back]

  grafana:
    profiles: [telemetry]
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.1.1}
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./telemetry/grafana-source.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./telemetry/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/commonplace.yaml:ro
      - ./telemetry/dashboard.json:/etc/grafana/dashboards/commonplace.json:ro
    networks: [back, monitoring]

networks:
  edge:
  monitoring:
  # The way out, to a collector that is not part of this file. It publishes no port.
  outside:
  # Only the balancer and the gateways are here, which is why the gateways may trust it.
  # Docker gives other networks 172.17 to 172.31 and 192.168, so this subnet must lie outside those.
  front:
    internal: true
    ipam:
      config: [{subnet: "${FRONT_SUBNET:-172.16.77.0/24}"}]
  back:
    internal: true

volumes:
  postgres:
