FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY pan_profiler pan_profiler
COPY models models
# Without --torch-backend cpu, Linux gets a CUDA build of several gigabytes.
RUN pip install --no-cache-dir uv==0.13.15 \
    && python -m venv --without-pip /opt/venv \
    && uv pip install --python /opt/venv --no-cache --compile-bytecode --torch-backend cpu \
        --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/venv /opt/venv
COPY tira /tira
ENV PATH=/opt/venv/bin:$PATH
ENTRYPOINT ["pan-profiler"]
CMD ["--help"]
