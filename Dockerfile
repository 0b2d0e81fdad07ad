FROM python:3.11-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home ipbp \
    && install -d -o ipbp /data /models

USER ipbp
ENV IPBP_HOME=/data HF_HOME=/models
EXPOSE 8050
CMD ["ipbp", "serve", "--host", "0.0.0.0"]
