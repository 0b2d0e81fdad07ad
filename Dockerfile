FROM python:3.11-slim

# By default torch is a CUDA build, which serves the CPU and recent cards. TORCH_INDEX names the index of another build.
ARG TORCH_INDEX=
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch \
    && pip install --no-cache-dir --constraint /source/constraints.txt '/source[cluster]' \
    && apt-get update && apt-get install -y --no-install-recommends wordnet-base && rm -r /var/lib/apt/lists \
    && useradd --create-home --uid 1000 ipbp \
    && install -d -o ipbp /data /models

USER 1000
WORKDIR /home/ipbp
ENV IPBP_HOME=/data HF_HOME=/models
EXPOSE 8050
CMD ["ipbp", "serve", "--host", "0.0.0.0"]
