x-service: &service
  build:
    context: .
    args:
      TORCH_INDEX: ${TORCH_INDEX:-}
  user: "1000"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-access: &access
  IPBP_TOKEN: ${IPBP_TOKEN:-}
  IPBP_READ_ONLY: ${IPBP_READ_ONLY:-false}
  IPBP_ALLOWED_HOSTS: api,api-gpu,${IPBP_ALLOWED_HOSTS:-}
  IPBP_ALLOWED_ORIGINS: ${IPBP_ALLOWED_ORIGINS:-}

x-api: &api
  <<: *service
  command: [ipbp, serve, --api-only, --host, 0.0.0.0, --port, "8000"]
  environment: *access
  volumes: ["data:/data", "models:/models"]
  healthcheck:
    test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/api/v1/health', trust_env=False).raise_for_status()"]
    interval: 15s
    start_period: 60s

x-dashboard: &dashboard
  <<: *service
  environment: *access
  healthcheck:
    test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8050/api/v1/health', trust_env=False).raise_for_status()"]
    interval: 15s
    start_period: 30s

services:
  api:
    <<: *api
    ports: ["127.0.0.1:8000:8000"]

  dashboard:
    <<: *dashboard
    command: [ipbp, serve, --api, "http://api:8000", --host, 0.0.0.0, --port, "8050"]
    ports: ["127.0.0.1:8050:8050"]
    depends_on:
      api: {condition: service_healthy}

  # In place of the two above: docker compose --profile gpu up dashboard-gpu
  api-gpu:
    <<: *api
    profiles: [gpu]
    environment:
      <<: *access
      IPBP_DEVICE: cuda
    ports: ["127.0.0.1:8001:8000"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  dashboard-gpu:
    <<: *dashboard
    profiles: [gpu]
    command: [ipbp, serve, --api, "http://api-gpu:8000", --host, 0.0.0.0, --port, "8050"]
    ports: ["127.0.0.1:8051:8050"]
    depends_on:
      api-gpu: {condition: service_healthy}

  # Dask runs whatever it is sent, so its ports are not published.
  scheduler:
    <<: *service
    profiles: [dask]
    command: [dask, scheduler, --port, "8786", --no-dashboard]
    healthcheck:
      test: [CMD, python, -c, "from distributed import Client; Client('tcp://scheduler:8786').close()"]
      interval: 30s
      start_period: 30s

  worker:
    <<: *service
    profiles: [dask]
    command: [dask, worker, "tcp://scheduler:8786", --nworkers, "1", --nthreads, "1", --memory-limit, "0", --no-dashboard]
    # Unless these are set, Dask gives a worker one core.
    environment:
      OMP_NUM_THREADS: ${WORKER_CORES:-2}
      MKL_NUM_THREADS: ${WORKER_CORES:-2}
    volumes: ["data:/data:ro", "models:/models"]
    healthcheck:
      test: [CMD, python, -c, "from distributed import Client; Client('tcp://scheduler:8786').wait_for_workers(1, 10)"]
      interval: 30s
      start_period: 30s
    depends_on:
      scheduler: {condition: service_healthy}

volumes:
  data:
  models:
