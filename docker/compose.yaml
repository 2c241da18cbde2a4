# The demo on a scheduler and two workers. From the project's root:
#   docker compose -f docker/compose.yaml build
#   docker compose -f docker/compose.yaml run --rm demo
#   docker compose -f docker/compose.yaml down --volumes
name: daskeval

x-daskeval: &daskeval
  image: daskeval
  pull_policy: never # it is built here, and is in no registry
  init: true
  volumes:
    - data:/data # workers read the files themselves, so every container has them at the same path

services:
  scheduler:
    <<: *daskeval
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [dask, scheduler, --host, scheduler, --port, "8786", --dashboard-address, "scheduler:8787"]
    ports: # whoever reaches the scheduler can run code on the cluster, so never publish beyond loopback
      - 127.0.0.1:8786:8786
      - 127.0.0.1:8787:8787
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://scheduler:8787/health')"]
      interval: 2s
      retries: 30

  worker:
    <<: *daskeval
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 2GB, --dashboard-address, "127.0.0.1:0"]
    deploy:
      replicas: 2
    depends_on:
      scheduler:
        condition: service_healthy

  demo:
    <<: *daskeval
    environment:
      DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
    command:
      - sh
      - -c
      - >-
        python /opt/daskeval/demo.py /data/demo &&
        exec daskeval evaluate /data/demo/clicks --label clicked --score p_challenger --baseline p_champion
        --by country --unit user_id --gate 'roc_auc >= 0.75' --output /data/demo/out
    depends_on:
      - worker

volumes:
  data:
