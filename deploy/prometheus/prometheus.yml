rule_files: [alerts.yml]

scrape_configs:
  # The API's listener. `paystate serve` shows both roles' metrics there.
  - job_name: paystate
    authorization:
      credentials_file: read.token
    static_configs:
      - targets: ["127.0.0.1:8081"]

  # Only where ingest is a process of its own: its ingest.metrics_listen.
  # - job_name: paystate-ingest
  #   static_configs:
  #     - targets: ["127.0.0.1:8082"]
