# TIRA's client builds the last stage. `make image` builds both images, and runs them as TIRA does.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build-slim
# Where pip and uv find packages, and the certificates that they trust, if not the usual ones.
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX
ARG PIP_CERT
ARG SSL_CERT_FILE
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
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
# `--build-arg EXTRAS=[encoder]` adds what a model with an encoder needs.
ARG EXTRAS=""
# A page or a folder that has torch's wheel. Without one, the CPU build comes from PyTorch's own
# index, since the usual index has a CUDA build of several gigabytes.
ARG TORCH_WHEELS=""
RUN source="${TORCH_WHEELS:+--find-links=$TORCH_WHEELS}" \
    && uv pip install --python /opt/venv --no-cache --compile-bytecode \
        "${source:---torch-backend=cpu}" --constraint constraints.txt ".${EXTRAS}"

FROM ${BASE} AS runtime
COPY tira /tira
ENV PATH=/opt/venv/bin:$PATH
ENTRYPOINT ["pan-profiler"]
CMD ["--help"]

# Without torch, so it trains no network: `docker build --target slim .`
FROM runtime AS slim
COPY --from=build-slim /opt/venv /opt/venv

FROM runtime AS full
COPY --from=build-full /opt/venv /opt/venv
