# payonce and PostgreSQL. Edit deploy/payonce.yaml, set the three variables below, then:
#   docker compose up --build -d
#   docker compose exec payonce payonce token create --tenant acme --role client --name erp
services:
  payonce:
    build: .
    environment:
      DATABASE_URL: postgresql://payonce@postgres/payonce?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
      STRIPE_KEY: ${STRIPE_KEY:?a Stripe secret key}
      STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:?the signing secret of the Stripe webhook endpoint}
    volumes:
      - ./deploy/payonce.yaml:/etc/payonce/payonce.yaml:ro
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    # call_timeout plus 20 s, so that calls in flight finish and are recorded.
    stop_grace_period: 50s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: payonce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, payonce]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
