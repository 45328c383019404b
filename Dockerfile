# grainkg with no Java: docker-compose.yml gives it a Neo4j.
FROM python:3.12-slim
WORKDIR /opt/grainkg
RUN pip install --no-cache-dir uv

# The dependencies come first, so that a change of the code does not fetch them again.
COPY pyproject.toml ./
RUN uv pip install --system --no-cache --compile-bytecode --torch-backend cpu --extra dask -r pyproject.toml
COPY . ./
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

# It runs as the study's owner, who has no name or home in here.
ENV HOME=/tmp USER=grainkg NUMBA_CACHE_DIR=/tmp/numba PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /study
ENTRYPOINT ["grainkg"]
