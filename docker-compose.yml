# PINCITE_SERVER_API_KEY=… PINCITE_DOCUMENTS=~/papers docker compose up --build
#
# A profile starts its services, and its file in deploy/ tells the others to use them:
#   docker compose --profile cluster --env-file deploy/cluster.env up --build    Milvus and Ray
#   docker compose --profile llm --env-file deploy/llm.env up --build            written answers

name: pincite

x-image: &image
  build:
    context: .
    args: { EXTRAS: "${PINCITE_EXTRAS:-}" }
  init: true
  restart: unless-stopped

x-settings: &settings
  PINCITE_SERVER_API_KEY: &key "${PINCITE_SERVER_API_KEY:?set it to a long random text}"
  PINCITE_CONFIG: /etc/pincite.toml

x-elsewhere: &elsewhere
  PINCITE_GATEWAY_URL: http://gateway:8788
  PINCITE_MILVUS_URL: ${PINCITE_MILVUS_URL:-}

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: *key
  RAY_USAGE_STATS_ENABLED: "0"

x-volumes:
  - &config ${PINCITE_SETTINGS:-./deploy/pincite.toml}:/etc/pincite.toml:ro
  - &documents ${PINCITE_DOCUMENTS:-./pincite/sample}:/documents:ro

x-checks: &checks
  interval: 10s
  timeout: 10s
  start_period: 2m

services:
  gateway:
    <<: *image
    command: pincite serve --only gateway --host 0.0.0.0 --port 8788
    environment: *settings
    ports: ["127.0.0.1:8788:8788"]
    volumes: [*config, "models:/models", "traces:/store"]
    stop_grace_period: 35s
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8788/readyz')"]

  indexer:
    <<: *image
    command: pincite index /documents --watch
    environment:
      <<: [*settings, *elsewhere, *ray]
      PINCITE_RAY_ADDRESS: ${PINCITE_RAY_ADDRESS:-}
    volumes: [*config, *documents, "models:/models", "store:/store"]
    depends_on:
      gateway: { condition: service_healthy }
      milvus: { condition: service_healthy, required: false }
      ray-head: { condition: service_healthy, required: false }
    healthcheck:
      <<: *checks
      interval: 1m
      test: [CMD, pincite, status]

  retriever:
    <<: *image
    command: pincite serve --only retriever --host 0.0.0.0 --port 8787
    environment:
      <<: [*settings, *elsewhere]
    ports: ["127.0.0.1:8787:8787"]
    volumes: [*config, *documents, "models:/models", "store:/store"]
    stop_grace_period: 35s
    depends_on:
      gateway: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/readyz')"]

  milvus:
    profiles: [cluster]
    image: &milvus milvusdb/milvus:v3.0.2 # keep it on the same major and minor version as pymilvus
    command: milvus run standalone
    restart: unless-stopped
    security_opt: ["seccomp:unconfined"]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/etcd.yaml
      COMMON_STORAGETYPE: local
    volumes: ["milvus:/var/lib/milvus", "./deploy/etcd.yaml:/milvus/configs/etcd.yaml:ro"]
    depends_on:
      milvus-chown: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, curl, -f, "http://127.0.0.1:9091/healthz"]

  # Milvus 3 runs as the user milvus, who cannot write to a volume that root has filled.
  milvus-chown:
    profiles: [cluster]
    image: *milvus
    user: root
    command: chown -R milvus:milvus /var/lib/milvus
    volumes: ["milvus:/var/lib/milvus"]

  ray-head:
    <<: *image
    profiles: [cluster]
    command: ray start --block --disable-usage-stats --head --port=6379 --num-cpus=0 --include-dashboard=false
    environment:
      <<: *ray
      GRPC_ENABLE_FORK_SUPPORT: "0" # else the server for ray:// now and then dies as it forks
    shm_size: 2gb
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import socket; socket.create_connection((socket.gethostname(), 10001))"]

  ray-worker:
    <<: *image
    profiles: [cluster]
    command: ray start --block --disable-usage-stats --address=ray-head:6379
    environment: *ray
    shm_size: 2gb
    deploy: { replicas: 2 }
    depends_on:
      ray-head: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, ray, health-check, --address=ray-head:6379]

  llm:
    profiles: [llm]
    image: ollama/ollama
    restart: unless-stopped
    volumes: ["llm:/root/.ollama"]
    healthcheck:
      <<: *checks
      test: [CMD, ollama, list]

  llm-pull:
    profiles: [llm]
    image: ollama/ollama
    command: pull qwen2.5:1.5b
    environment: { OLLAMA_HOST: "llm:11434" }
    depends_on:
      llm: { condition: service_healthy }

volumes: { store: {}, models: {}, traces: {}, milvus: {}, llm: {} }
