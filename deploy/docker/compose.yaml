name: paystate

services:
  paystate:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      SHOP_SECRET: ${SHOP_SECRET:?set it to the provider's webhook secret}
    ports:
      - 127.0.0.1:8080:8080 # webhooks: put a TLS proxy in front
      - 127.0.0.1:8081:8081 # API and console
    volumes:
      - ./config:/etc/paystate:ro
      - data:/var/lib/paystate
      # SQLite sorts large indexes here.
      - /var/tmp

volumes:
  data:
