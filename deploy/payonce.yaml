# The config that compose.yaml mounts. docs/configuration.md lists every setting.
tenants:
  acme:
    providers:
      cards:
        type: stripe
        token: ${STRIPE_KEY}
        webhook_secrets: ["${STRIPE_WEBHOOK_SECRET}"]
