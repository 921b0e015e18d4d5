# TIRA's client builds the last stage. `make image` builds both images, and runs them as TIRA does.
ARG BASE=python:3.11-slim

# Without torch, so it trains no network: `docker build --target slim .`
FROM ${BASE} AS slim
# Where pip and uv find packages, and the certificates that they trust, if not the usual ones.
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX
ARG PIP_CERT
ARG SSL_CERT_FILE
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY pan_profiler /source/pan_profiler
COPY models /source/models
RUN pip install --no-cache-dir uv==0.13.15 \
    && python -m venv --without-pip /opt/venv \
    && echo torch > /source/excluded.txt \
    && uv pip install --python /opt/venv --no-cache --compile-bytecode \
        --excludes /source/excluded.txt --constraint /source/constraints.txt /source
COPY tira /tira
ENV PATH=/opt/venv/bin:$PATH
ENTRYPOINT ["pan-profiler"]
CMD ["--help"]

FROM slim AS full
ARG UV_DEFAULT_INDEX
ARG SSL_CERT_FILE
# `--build-arg EXTRAS=[encoder]` adds what a model with an encoder needs.
ARG EXTRAS=""
# A page or a folder that has torch's wheel. Without one, the CPU build comes from PyTorch's own
# index, since the usual index has a CUDA build of several gigabytes.
ARG TORCH_WHEELS=""
RUN links="${TORCH_WHEELS:+--find-links=$TORCH_WHEELS}" \
    && uv pip install --python /opt/venv --no-cache --compile-bytecode \
        "${links:---torch-backend=cpu}" --constraint /source/constraints.txt "/source${EXTRAS}"
