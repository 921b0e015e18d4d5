FROM python:3.11-slim AS build-slim
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY pan_profiler pan_profiler
COPY models models
RUN pip install --no-cache-dir uv==0.13.15 \
    && python -m venv --without-pip /opt/venv \
    && echo torch > excluded.txt \
    && uv pip install --python /opt/venv --no-cache --compile-bytecode --excludes excluded.txt \
        --constraint constraints.txt .

FROM build-slim AS build-full
# `--build-arg EXTRAS=[encoder]` adds what a model with an encoder needs.
ARG EXTRAS=""
# Without --torch-backend cpu, Linux gets a CUDA build of several gigabytes.
RUN uv pip install --python /opt/venv --no-cache --compile-bytecode --torch-backend cpu \
    --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim AS runtime
COPY tira /tira
ENV PATH=/opt/venv/bin:$PATH
ENTRYPOINT ["pan-profiler"]
CMD ["--help"]

# Without torch, so it trains no network: `docker build --target slim .`
FROM runtime AS slim
COPY --from=build-slim /opt/venv /opt/venv

FROM runtime AS full
COPY --from=build-full /opt/venv /opt/venv
