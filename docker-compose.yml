services:
  ipbp:
    build: .
    ports:
      - "127.0.0.1:8050:8050"
    volumes:
      - data:/data
      - models:/models
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8050/api/v1/health').raise_for_status()"]
      start_period: 60s
    restart: unless-stopped

volumes:
  data:
  models:
