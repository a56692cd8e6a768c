# One image for the head, the workers and the job. From the project's top folder:
#   docker build -f examples/Dockerfile -t watchgraph .
# It has not been built as part of the project's tests.
FROM python:3.12-slim

# KubeRay's health checks may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY runtime /src/runtime
COPY nodes /src/nodes
COPY graphs /src/graphs
# Submitting a job needs ray[default].
RUN pip install --no-cache-dir "/src[s3]" "ray[default]" && rm -rf /src

RUN useradd --create-home --uid 1000 watchgraph
USER 1000
WORKDIR /home/watchgraph
# A first run compiles the kernels, which then need not be compiled by every new worker of the same CPU type.
RUN watchgraph demo -o /tmp/demo && rm -rf /tmp/demo .cache/watchgraph

CMD ["watchgraph", "--help"]
