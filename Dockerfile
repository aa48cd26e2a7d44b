# The API, the migration and CPU workers.
FROM python:3.11-slim

# torch's default Linux build carries gigabytes of CUDA. To leave that out, name the CPU index
# from PyTorch's install page: --build-arg TORCH_INDEX=...
ARG TORCH_INDEX=""

COPY constraints.txt /source/
RUN pip install --no-cache-dir --constraint /source/constraints.txt \
    ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} torch
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source
# Neural MMO and pufferlib are compiled as they are installed.
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential libseccomp2 \
    && PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt selfplay install nmmo \
    && apt-get purge --yes --auto-remove build-essential && rm -rf /var/lib/apt/lists/*

RUN useradd --uid 1000 --create-home selfplay && install -d -o selfplay /data /cache
USER selfplay
WORKDIR /home/selfplay
CMD ["selfplay", "serve", "--host", "0.0.0.0", "--data-dir", "/data"]
