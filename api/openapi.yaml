openapi: 3.0.3
info:
  title: payonce
  version: "1"
  description: |
    payonce has a payment executed at a provider at most once, and reports the outcome, including "not known yet".

    Send `Authorization: Bearer TOKEN`. A token belongs to one tenant and has one role; `x-roles` lists the roles that
    may call an operation. Another tenant's ids answer 404.

    Request bodies are UTF-8 JSON under any content type. An integer or a boolean may also be sent as a string. `null`
    and the empty string mean that a field is absent. Timestamps need an offset. Replies leave absent fields out, and
    may gain new fields.

    Errors are RFC 9457 problems with a stable `code`. After a 429, a 5xx or no reply, repeat the request with the same key.
servers:
  - url: /
security:
  - token: []
tags:
  - {name: Attempts, description: Payments and refunds.}
  - {name: Runs, description: Many payments in one request.}
  - {name: Events, description: "The feed of changes, and its delivery to notification endpoints."}
  - {name: Cases, description: What needs a person. Every manual outcome takes two operators.}
  - {name: Reports, description: "The export, and reconciliation against a provider's report."}
  - {name: Providers, description: Provider accounts.}
  - {name: Service, description: Health and this contract. No token is needed.}
paths:
  /payment-attempts:
    post:
      operationId: createPayment
      tags: [Attempts]
      summary: Request a payment
      description: |
        The 202 is durable. The same key and request give the attempt as it is now, also after its deadline. The same
        key with another request gets 422 `idempotency_key_reused`. A new key for a `reference` that has an unresolved
        attempt gets 409 `reference_in_use`, and for a paid one 409 `reference_paid`. A refusal does not use up the key.
      x-roles: [client]
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Prefer"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PaymentRequest"}
            example: {reference: INV-100, amount: "10.42", currency: EUR, payment_method: pm_123}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Erased"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listAttempts
      tags: [Attempts]
      summary: List attempts
      description: Payments and refunds, newest first. Filters combine.
      x-roles: [client, operator, viewer]
      parameters:
        - {name: idempotency_key, in: query, description: "The exact key.", schema: {type: string, maxLength: 255}}
        - {name: reference, in: query, description: "Letter case and outer spaces are ignored.", schema: {type: string, maxLength: 255}}
        - {name: status, in: query, description: "The status now.", schema: {type: string, enum: [pending, succeeded, failed, unknown]}}
        - {name: provider, in: query, description: "The provider's name.", schema: {type: string, maxLength: 255}}
        - {name: provider_reference, in: query, description: "The provider's id.", schema: {type: string, maxLength: 255}}
        - {name: run_id, in: query, description: "The run that made them.", schema: {type: string, maxLength: 255}}
        - {name: created_from, in: query, description: "Created at or after this time.", schema: {type: string, format: date-time}}
        - {name: created_to, in: query, description: "Created before this time.", schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of attempts.
          content: {application/json: {schema: {$ref: "#/components/schemas/AttemptList"}}}
        default: {$ref: "#/components/responses/Error"}
  /payment-attempts/{id}:
    get:
      operationId: getAttempt
      tags: [Attempts]
      summary: Read an attempt
      description: "Answers 200 for every status. With `Prefer: wait=N` the reply is held until the attempt is no longer `pending`."
      x-roles: [client, operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Prefer"
        - {name: If-None-Match, in: header, description: The `ETag` of an earlier reply., schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Current"}
        "304": {description: The attempt has not changed.}
        "410": {$ref: "#/components/responses/Erased"}
        default: {$ref: "#/components/responses/Error"}
  /payment-attempts/{id}/history:
    get:
      operationId: listHistory
      tags: [Attempts]
      summary: Read an attempt's history
      description: Every send, piece of evidence and transition, oldest first.
      x-roles: [client, operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of history.
          content: {application/json: {schema: {$ref: "#/components/schemas/HistoryList"}}}
        default: {$ref: "#/components/responses/Error"}
  /payment-attempts/{id}/cancel:
    post:
      operationId: cancelAttempt
      tags: [Attempts]
      summary: Cancel an attempt
      description: |
        Ends the attempt as `failed`, `cancelled` if no send can have executed. An attempt that has already failed is
        returned unchanged. Any other gets 409 `not_cancellable`.
      x-roles: [client]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": {$ref: "#/components/responses/Current"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Erased"}
        default: {$ref: "#/components/responses/Error"}
  /payment-attempts/{id}/refunds:
    post:
      operationId: createRefund
      tags: [Attempts]
      summary: Request a refund
      description: |
        Makes an attempt of kind `refund` for a succeeded payment, read at the same routes. Payments and refunds share
        one space of keys. The 409 codes are `not_refundable`, `refund_in_progress` and `refund_exceeds_payment`.
      x-roles: [client]
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Prefer"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RefundRequest"}
            example: {amount: "2.50"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Erased"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /payment-runs:
    post:
      operationId: createRun
      tags: [Runs]
      summary: Request a run of payments
      description: |
        Up to 10,000 payments in 16 MiB, stored in one transaction. Each item has its own `idempotency_key` and is
        accepted or refused by itself. Run keys are apart from payment keys. A replay returns the stored results,
        refusals included, so send corrected items under a new run key.
      x-roles: [client]
      x-lane: run
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RunRequest"}
            example: {items: [{idempotency_key: INV-100/1, reference: INV-100, amount: "10.42", currency: EUR, payment_method: pm_123}]}
      responses:
        "202":
          description: The run is stored.
          headers:
            Location: {$ref: "#/components/headers/Location"}
            Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}
          content: {application/json: {schema: {$ref: "#/components/schemas/AcceptedRun"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listRuns
      tags: [Runs]
      summary: List runs
      description: Newest first, without totals.
      x-roles: [client, operator, viewer]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of runs.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunList"}}}
        default: {$ref: "#/components/responses/Error"}
  /payment-runs/{id}:
    get:
      operationId: getRun
      tags: [Runs]
      summary: Read a run's totals
      x-roles: [client, operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The run as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunTotals"}}}
        default: {$ref: "#/components/responses/Error"}
  /payment-runs/{id}/cancel:
    post:
      operationId: cancelRun
      tags: [Runs]
      summary: Cancel what is unsent
      description: Cancels each attempt of the run for which no send can have executed, and leaves the rest.
      x-roles: [client]
      x-lane: bulk
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The run afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunTotals"}}}
        default: {$ref: "#/components/responses/Error"}
  /events:
    get:
      operationId: listEvents
      tags: [Events]
      summary: Follow the feed
      description: |
        The tenant's events, oldest first: one at acceptance, and one for each change of status and each reversal. A
        reader that keeps `next_cursor` misses nothing. With `Prefer: wait=N` an empty page is held until an event comes.
      x-roles: [client, operator, viewer]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Prefer"
      responses:
        "200":
          description: A page of events.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}
        default: {$ref: "#/components/responses/Error"}
  /deliveries:
    get:
      operationId: listDeliveries
      tags: [Events]
      summary: List notification deliveries
      description: One for each event and endpoint, newest first.
      x-roles: [client, operator, viewer]
      parameters:
        - {name: endpoint, in: query, description: "The endpoint's name in the config.", schema: {type: string, maxLength: 255}}
        - {name: status, in: query, description: "How far it has got.", schema: {type: string, enum: [pending, delivered, exhausted]}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of deliveries.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryList"}}}
        default: {$ref: "#/components/responses/Error"}
  /deliveries/{id}/redelivery:
    post:
      operationId: redeliver
      tags: [Events]
      summary: Deliver one notification again
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "202":
          description: It is queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Redelivery"}}}
        default: {$ref: "#/components/responses/Error"}
  /redeliveries:
    post:
      operationId: redeliverSince
      tags: [Events]
      summary: Deliver notifications again from a time on
      x-roles: [operator]
      x-lane: bulk
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RedeliveryRequest"}
            example: {since: "2030-01-31T00:00:00Z", status: exhausted}
      responses:
        "202":
          description: They are queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Redelivery"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /cases:
    get:
      operationId: listCases
      tags: [Cases]
      summary: List cases
      description: Newest first, each with its attempt and the proposal that awaits approval.
      x-roles: [operator, viewer]
      parameters:
        - {name: status, in: query, description: "Whether it still needs a person.", schema: {type: string, enum: [open, closed]}}
        - {name: kind, in: query, description: "Why it was opened.", schema: {type: string, enum: [unknown, processing, conflicting_evidence, correction, duplicate_charge, provider_missing, missing_from_report, unmatched_charge, recovery]}}
        - {name: provider, in: query, description: "The provider's name.", schema: {type: string, maxLength: 255}}
        - {name: attempt_id, in: query, description: "The attempt it is about.", schema: {type: string, maxLength: 255}}
        - {name: proposed, in: query, description: "`true` lists only cases with a proposal that awaits approval.", schema: {type: boolean}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of cases.
          content: {application/json: {schema: {$ref: "#/components/schemas/CaseList"}}}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}:
    get:
      operationId: getCase
      tags: [Cases]
      summary: Read a case
      description: With its attempt's history, its proposals and its notes.
      x-roles: [operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The case.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}/proposal:
    post:
      operationId: propose
      tags: [Cases]
      summary: Propose an action
      description: |
        Nothing happens until another operator approves. A new proposal replaces an open one. An action that the rules
        forbid now gets 409 `action_not_allowed`.
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ProposalRequest"}
            example: {action: mark_failed, reason: The bank confirmed in writing that it has no such debit.}
      responses:
        "200":
          description: The proposal awaits approval.
          content: {application/json: {schema: {$ref: "#/components/schemas/CaseResult"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}/approval:
    post:
      operationId: approve
      tags: [Cases]
      summary: Approve a proposal
      description: |
        The proposer gets 403 `same_operator`. If the attempt's evidence has changed since the proposal, the reply is
        409 `evidence_changed`.
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ApprovalRequest"}
      responses:
        "200":
          description: The case afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}/rejection:
    post:
      operationId: reject
      tags: [Cases]
      summary: Reject a proposal
      description: The proposer may do this too.
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RejectionRequest"}
      responses:
        "200":
          description: The case afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}/notes:
    post:
      operationId: addNote
      tags: [Cases]
      summary: Add a note
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NoteRequest"}
      responses:
        "200":
          description: The case afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /cases/{id}/recheck:
    post:
      operationId: recheck
      tags: [Cases]
      summary: Ask the provider again now
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "202":
          description: The lookup is queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/rechecks:
    post:
      operationId: recheckAll
      tags: [Cases]
      summary: Recheck many cases
      x-roles: [operator]
      x-lane: bulk
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BulkRecheckRequest"}
      responses:
        "200":
          description: One result for each case, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/CaseResults"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/proposals:
    post:
      operationId: proposeAll
      tags: [Cases]
      summary: Propose one action for many cases
      x-roles: [operator]
      x-lane: bulk
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BulkProposalRequest"}
      responses:
        "200":
          description: One result for each case, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/CaseResults"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/approvals:
    post:
      operationId: approveAll
      tags: [Cases]
      summary: Approve many proposals
      x-roles: [operator]
      x-lane: bulk
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BulkApprovalRequest"}
      responses:
        "200":
          description: One result for each case, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/CaseResults"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /audit-log:
    get:
      operationId: listAudit
      tags: [Cases]
      summary: Read the audit log
      description: What people did, newest first. The database refuses any change to it.
      x-roles: [operator, viewer]
      parameters:
        - {name: subject, in: query, description: "A case, token or delivery id, or a provider's or endpoint's name.", schema: {type: string, maxLength: 255}}
        - {name: action, in: query, description: "Such as `approved`.", schema: {type: string, maxLength: 255}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of the log.
          content: {application/json: {schema: {$ref: "#/components/schemas/AuditList"}}}
        default: {$ref: "#/components/responses/Error"}
  /export:
    get:
      operationId: export
      tags: [Reports]
      summary: Export a period as CSV
      description: |
        The attempts created in the period, then the reversals dated in it. The file is streamed; if that fails midway
        the connection is broken off, so a short file never looks complete. Cells are safe to open in a spreadsheet.
      x-roles: [client, operator, viewer]
      x-lane: stream
      parameters:
        - {name: from, in: query, required: true, description: "The first day, such as `2030-03-01`.", schema: {type: string, maxLength: 255}}
        - {name: to, in: query, required: true, description: "The last day, which is included.", schema: {type: string, maxLength: 255}}
        - {name: time_zone, in: query, description: "An IANA name such as `Europe/Berlin`; UTC without it.", schema: {type: string, maxLength: 255}}
      responses:
        "200":
          description: The file.
          content: {text/csv: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /reconciliations:
    post:
      operationId: createReconciliation
      tags: [Reports]
      summary: Upload a provider's report
      description: The body is the CSV file itself, up to 512 MiB. It is matched in the background. A rerun changes nothing.
      x-roles: [operator]
      x-lane: stream
      parameters:
        - {name: provider, in: query, required: true, description: "The provider's name.", schema: {type: string, maxLength: 255}}
        - {name: file_name, in: query, description: "A name to show.", schema: {type: string, maxLength: 255}}
        - {name: from, in: query, description: "With `to`, the period that the file covers in full, as dates or timestamps. Only then does a success missing from it open a case.", schema: {type: string, maxLength: 255}}
        - {name: to, in: query, description: "The end of that period. A date is included whole.", schema: {type: string, maxLength: 255}}
        - {name: decimal, in: query, description: "The decimal mark, where the file leaves it open.", schema: {type: string, enum: [point, comma]}}
        - {name: date_order, in: query, description: "The order of day and month, where the file leaves it open.", schema: {type: string, enum: [dmy, mdy]}}
        - {name: time_zone, in: query, description: "The IANA zone of dates that name none.", schema: {type: string, maxLength: 255}}
      requestBody:
        required: true
        content: {text/csv: {schema: {type: string, format: binary}}}
      responses:
        "202":
          description: The file is stored.
          headers:
            Location: {$ref: "#/components/headers/Location"}
            Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Reconciliation"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listReconciliations
      tags: [Reports]
      summary: List reconciliations
      description: Newest first, without findings.
      x-roles: [operator, viewer]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of reconciliations.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReconciliationList"}}}
        default: {$ref: "#/components/responses/Error"}
  /reconciliations/{id}:
    get:
      operationId: getReconciliation
      tags: [Reports]
      summary: Read a reconciliation
      description: With its first 100 findings, the most pressing first.
      x-roles: [operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: Its status, progress and findings.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reconciliation"}}}
        default: {$ref: "#/components/responses/Error"}
  /reconciliations/{id}/findings:
    get:
      operationId: listFindings
      tags: [Reports]
      summary: List a reconciliation's findings
      description: The most pressing first.
      x-roles: [operator, viewer]
      parameters:
        - $ref: "#/components/parameters/ID"
        - {name: class, in: query, description: "What became of the row.", schema: {type: string, enum: [mismatched, unreadable, ours_only, provider_only, matched, fee, payout, other]}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of findings.
          content: {application/json: {schema: {$ref: "#/components/schemas/FindingList"}}}
        default: {$ref: "#/components/responses/Error"}
  /providers:
    get:
      operationId: listProviders
      tags: [Providers]
      summary: List providers
      x-roles: [client, operator, viewer]
      responses:
        "200":
          description: All of the tenant's providers.
          content: {application/json: {schema: {$ref: "#/components/schemas/ProviderList"}}}
        default: {$ref: "#/components/responses/Error"}
  /providers/{name}/pause:
    post:
      operationId: pauseProvider
      tags: [Providers]
      summary: Stop new sends
      description: Attempts are still accepted and wait, until their deadline. Lookups go on.
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ProviderName"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PauseRequest"}
      responses:
        "200":
          description: The provider afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /providers/{name}/resume:
    post:
      operationId: resumeProvider
      tags: [Providers]
      summary: Restart sends
      x-roles: [operator]
      parameters:
        - $ref: "#/components/parameters/ProviderName"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PauseRequest"}
      responses:
        "200":
          description: The provider afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
  /provider-webhooks/{tenant}/{provider}:
    post:
      operationId: receiveWebhook
      tags: [Providers]
      summary: Receive a provider's webhook
      description: |
        For providers, not clients. The provider's signature takes the place of a token. The reply is 200 only once the
        evidence is stored, and 401 for a bad signature. The body may have up to 1 MiB.
      security: []
      x-lane: webhook
      parameters:
        - {name: tenant, in: path, required: true, description: The tenant's name in the config., schema: {type: string}}
        - {name: provider, in: path, required: true, description: The provider's name in the config., schema: {type: string}}
      requestBody:
        required: true
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: Stored.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: getHealth
      tags: [Service]
      summary: Liveness
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Service]
      summary: Readiness
      description: Answers 503 while the database is out of reach or the instance is stopping.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [Service]
      summary: This contract as OpenAPI 3.0
      security: []
      responses:
        "200":
          description: The document.
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /swagger.json:
    get:
      operationId: getSwagger
      tags: [Service]
      summary: This contract as Swagger 2.0
      description: For tools that import nothing newer. Its `host` is the one that the request named.
      security: []
      responses:
        "200":
          description: The document.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Error"}
  /docs:
    get:
      operationId: getReference
      tags: [Service]
      summary: This contract as a web page
      security: []
      responses:
        "200":
          description: The page.
          content: {text/html: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "From `payonce token create`, sent as `Bearer TOKEN`."}
  parameters:
    ID: {name: id, in: path, required: true, description: The id that payonce gave it., schema: {type: string}}
    ProviderName: {name: name, in: path, required: true, description: The provider's name in the config., schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: 1 to 255 printable ASCII characters, bare or quoted. Required unless the body has `idempotency_key`.
      schema: {type: string}
    Prefer:
      name: Prefer
      in: header
      description: "`wait=N` holds the reply for up to N seconds, at most 60."
      schema: {type: string}
    Limit: {name: limit, in: query, description: The most items in a page., schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, description: The `next_cursor` of the previous page., schema: {type: string, maxLength: 512}}
  headers:
    Location: {description: Where to read it., required: true, schema: {type: string}}
    ETag: {description: Changes whenever the reply does., required: true, schema: {type: string}}
    RetryAfter: {description: Seconds to wait before asking again., schema: {type: integer}}
    Replayed: {description: "`true` when the key had been used for this request before.", schema: {type: string, enum: ["true"]}}
  responses:
    Accepted:
      description: The attempt is stored. Its `status` is the outcome so far.
      headers:
        Location: {$ref: "#/components/headers/Location"}
        ETag: {$ref: "#/components/headers/ETag"}
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
        Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}
      content: {application/json: {schema: {$ref: "#/components/schemas/Attempt"}}}
    Current:
      description: The attempt as it is now.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content: {application/json: {schema: {$ref: "#/components/schemas/Attempt"}}}
    Healthy:
      description: All is well.
      content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
    Conflict:
      description: The present state forbids the request. Nothing has changed.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Erased:
      description: Retention has removed the attempt's details. The key stays used, and `attempt` gives the outcome.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Invalid:
      description: A field is wrong or unknown, or the key was used for another request. Nothing has changed.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Error:
      description: |
        400 for a malformed request, 401 for a bad token, 403 for the wrong role, 404 for an unknown id, 413 for a body
        over the limit, and 429 or 503 with `Retry-After` for overload or no database.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    PaymentRequest:
      type: object
      description: Give exactly one of `amount` and `amount_minor`, and at most one of `deadline` and `timeout_seconds`.
      additionalProperties: false
      required: [reference, currency, payment_method]
      properties:
        idempotency_key: {type: string, maxLength: 255, description: "The key, for clients that cannot set a header. Required in a run."}
        reference: {type: string, maxLength: 255, description: The invoice or order being paid. The guard ignores letter case and outer spaces.}
        amount: {type: string, maxLength: 64, description: 'A decimal string in major units, such as "10.42". It is never rounded.'}
        amount_minor: {type: integer, format: int64, minimum: 1, maximum: 999999999999999, description: "Minor units, by ISO 4217's exponent."}
        currency: {type: string, description: An ISO 4217 code in any letter case.}
        payment_method: {type: string, maxLength: 255, description: The provider's token. A card number is refused.}
        customer: {type: string, maxLength: 255, description: "The provider's customer id, where it needs one."}
        provider: {type: string, maxLength: 255, description: Optional where the tenant has one provider or a default.}
        deadline: {type: string, format: date-time, description: No send starts unless it can finish by then. A replay keeps the first deadline.}
        timeout_seconds: {type: integer, minimum: 1, maximum: 31622400, description: "The deadline, counted from `not_before` or else from now. Without either, 15 minutes, or 24 hours in a run."}
        not_before: {type: string, format: date-time, description: Nothing is sent earlier. At most 5 years ahead.}
        description: {type: string, maxLength: 1000, description: Free text. The provider may be given it.}
        metadata: {$ref: "#/components/schemas/Metadata"}
        additional_payment: {type: boolean, description: Allows a further payment for a `reference` that is already paid.}
    RefundRequest:
      type: object
      description: Give exactly one of `amount` and `amount_minor`, and at most one of `deadline` and `timeout_seconds`.
      additionalProperties: false
      properties:
        idempotency_key: {type: string, maxLength: 255, description: "The key, for clients that cannot set a header."}
        amount: {type: string, maxLength: 64, description: A decimal string in major units.}
        amount_minor: {type: integer, format: int64, minimum: 1, maximum: 999999999999999, description: Minor units.}
        currency: {type: string, description: "If given, it must be the payment's."}
        deadline: {type: string, format: date-time, description: No send starts unless it can finish by then.}
        timeout_seconds: {type: integer, minimum: 1, maximum: 31622400, description: "The deadline, counted from `not_before` or else from now. Without either, 15 minutes."}
        not_before: {type: string, format: date-time, description: Nothing is sent earlier.}
        description: {type: string, maxLength: 1000, description: Free text.}
        metadata: {$ref: "#/components/schemas/Metadata"}
    Metadata:
      type: object
      description: Your own data, up to 16 KiB of JSON. It is returned with the attempt and never sent to the provider.
      additionalProperties: true
      x-go-type: jsontext.Value
      x-go-type-import: {path: github.com/go-json-experiment/json/jsontext}
    Status:
      type: string
      description: |
        `pending`: under way. `succeeded`: money moved. `failed`: no money moved and none will, so a new attempt is safe.
        `unknown`: a send may have executed, so do not pay again; payonce goes on asking.
      enum: [pending, succeeded, failed, unknown]
    Reason:
      type: string
      description: Refines the status.
      enum: [scheduled, queued, sending, retrying, processing, confirmed, corrected, operator, declined, action_required,
        rejected, not_executed, cancelled, fenced, no_answer, conflicting_evidence]
    Source:
      type: string
      description: Where a change came from.
      enum: [response, lookup, webhook, fence, report, operator, client, deadline, system]
    Kind:
      type: string
      description: Which way the money moves.
      enum: [payment, refund]
    Attempt:
      type: object
      description: One try at moving money, and what is known of it.
      required: [id, kind, status, reason, version, sends, idempotency_key, reference, amount, amount_minor, currency, provider, deadline, created_at, updated_at]
      properties:
        id: {type: string, maxLength: 35, description: Also the idempotency key and merchant reference at the provider.}
        kind: {$ref: "#/components/schemas/Kind"}
        status: {$ref: "#/components/schemas/Status"}
        reason: {$ref: "#/components/schemas/Reason"}
        version: {type: integer, description: "Rises with each change. Of two copies, the higher is the newer."}
        sends: {type: integer, description: Calls so far that could have moved money. All carry the same key.}
        idempotency_key: {type: string, description: Your key. Empty once erased.}
        reference: {type: string, description: The invoice or order. A refund has its payment's. Empty once erased.}
        amount: {type: string, description: "Major units, with all of the currency's decimal places."}
        amount_minor: {type: integer, format: int64, description: Minor units.}
        currency: {type: string, description: The ISO 4217 code in upper case.}
        provider: {type: string, description: The provider's name in the config.}
        payment_id: {type: string, description: "On a refund, the payment that it refunds."}
        run_id: {type: string, description: The run that made it.}
        description: {type: string, description: As sent.}
        metadata: {$ref: "#/components/schemas/Metadata"}
        not_before: {type: string, format: date-time, description: Nothing is sent earlier.}
        deadline: {type: string, format: date-time, description: Sending stops then. The outcome may come later.}
        provider_reference: {type: string, description: The provider's id for it.}
        provider_code: {type: string, description: The provider's decline or error code.}
        last_error: {type: string, description: What went wrong with the latest call.}
        refunded_minor: {type: integer, format: int64, description: "On a payment, the sum that stands refunded."}
        reversals:
          type: array
          description: Money that came back after the success.
          items: {$ref: "#/components/schemas/Reversal"}
        case_id: {type: string, description: Its newest open case.}
        resolved_by: {$ref: "#/components/schemas/Source"}
        resolved_at: {type: string, format: date-time, description: When it succeeded or failed.}
        created_at: {type: string, format: date-time, description: When it was accepted.}
        updated_at: {type: string, format: date-time, description: When it last changed.}
        erased_at: {type: string, format: date-time, description: When retention removed its details.}
    AttemptList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    Reversal:
      type: object
      description: A return, a chargeback or a bounced refund. It may be partial.
      required: [id, amount, amount_minor, at]
      properties:
        id: {type: string, description: Unique within the attempt.}
        amount: {type: string, description: Major units.}
        amount_minor: {type: integer, format: int64, description: Minor units.}
        at: {type: string, format: date-time, description: The date to book it under.}
        undone_at: {type: string, format: date-time, description: "When the money was given back, as after a won dispute. The reversal no longer counts."}
    HistoryEntry:
      type: object
      description: One thing that happened to an attempt. `status` and `reason` are those after it.
      required: [number, at, type, source, status, reason]
      properties:
        number: {type: integer, description: Counts from 1.}
        at: {type: string, format: date-time}
        type:
          type: string
          description: "`accepted`, `prepared`, `send`, `send_result`, `evidence`, `transition`, `reversal`, `case_opened`, `case_closed` or `note`."
        source: {$ref: "#/components/schemas/Source"}
        actor: {type: string, description: "The token's name, where a client or operator acted."}
        status: {$ref: "#/components/schemas/Status"}
        reason: {$ref: "#/components/schemas/Reason"}
        detail: {type: string, description: "Why, in plain words."}
        timing: {$ref: "#/components/schemas/Timing"}
    Timing:
      type: object
      description: How long a call took, in milliseconds. A reused connection has only the total.
      required: [total_ms]
      properties:
        dns_ms: {type: number, format: double}
        connect_ms: {type: number, format: double}
        tls_ms: {type: number, format: double}
        total_ms: {type: number, format: double}
    HistoryList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/HistoryEntry"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    RunRequest:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        idempotency_key: {type: string, maxLength: 255, description: "The run's key, for clients that cannot set a header."}
        items: {type: array, minItems: 1, maxItems: 10000, items: {$ref: "#/components/schemas/PaymentRequest"}}
    AcceptedRun:
      type: object
      required: [id, idempotency_key, created_at, refused, items]
      properties:
        id: {type: string}
        idempotency_key: {type: string}
        created_at: {type: string, format: date-time}
        refused: {type: integer, description: How many items have a `problem`.}
        items: {type: array, description: In the order sent., items: {$ref: "#/components/schemas/RunItem"}}
    RunItem:
      type: object
      description: Has one of the two fields. A problem's pointers start at the item.
      properties:
        attempt_id: {type: string}
        problem: {$ref: "#/components/schemas/Problem"}
    Run:
      type: object
      required: [id, idempotency_key, created_at, created_by, item_count, refused]
      properties:
        id: {type: string}
        idempotency_key: {type: string}
        created_at: {type: string, format: date-time}
        created_by: {type: string, description: The token's name.}
        item_count: {type: integer}
        refused: {type: integer, description: Items that made no attempt.}
    RunList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    RunTotals:
      type: object
      description: A run's attempts as they are now, including earlier attempts that its items replayed.
      required: [id, idempotency_key, created_at, created_by, item_count, refused, counts, sums]
      properties:
        id: {type: string}
        idempotency_key: {type: string}
        created_at: {type: string, format: date-time}
        created_by: {type: string, description: The token's name.}
        item_count: {type: integer}
        refused: {type: integer, description: Items that made no attempt.}
        counts: {$ref: "#/components/schemas/StatusCounts"}
        sums: {type: array, description: By status and currency., items: {$ref: "#/components/schemas/RunSum"}}
        cancelled: {type: integer, description: "In the reply to a cancellation, how many attempts it ended, if any."}
    StatusCounts:
      type: object
      required: [pending, succeeded, failed, unknown]
      properties:
        pending: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        unknown: {type: integer}
    RunSum:
      type: object
      required: [status, currency, count, amount, amount_minor]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        currency: {type: string}
        count: {type: integer}
        amount: {type: string}
        amount_minor: {type: integer, format: int64}
    EventType:
      type: string
      enum: [payment_attempt.pending, payment_attempt.succeeded, payment_attempt.failed, payment_attempt.unknown, payment_attempt.reversed]
    Event:
      type: object
      description: A change, with the attempt as it was just after it. A notification has the same body.
      required: [id, type, timestamp, data]
      properties:
        id: {type: string, description: The same in the feed and in every delivery.}
        type: {$ref: "#/components/schemas/EventType"}
        timestamp: {type: string, format: date-time}
        data: {$ref: "#/components/schemas/Attempt"}
    EventList:
      type: object
      required: [data, next_cursor, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next_cursor: {type: string, description: "Always present, also on an empty page."}
        has_more: {type: boolean}
    Delivery:
      type: object
      description: One event on its way to one endpoint.
      required: [id, endpoint, event_id, event_type, attempt_id, status, tries, created_at]
      properties:
        id: {type: string}
        endpoint: {type: string}
        event_id: {type: string}
        event_type: {type: string}
        attempt_id: {type: string}
        status: {type: string, enum: [pending, delivered, exhausted]}
        tries: {type: integer}
        created_at: {type: string, format: date-time}
        next_try_at: {type: string, format: date-time, description: "While pending, no sooner than this."}
        last_tried_at: {type: string, format: date-time}
        last_error: {type: string}
    DeliveryList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    RedeliveryRequest:
      type: object
      additionalProperties: false
      required: [since]
      properties:
        since: {type: string, format: date-time, description: Events from this time on.}
        endpoint: {type: string, maxLength: 255, description: Only to this endpoint.}
        status: {type: string, enum: [pending, delivered, exhausted], description: Only deliveries in this status.}
    Redelivery:
      type: object
      required: [queued]
      properties:
        queued: {type: integer, format: int64, description: How many deliveries are queued again.}
    Case:
      type: object
      description: Something that needs a person. Lists leave out `history`, `proposals` and `notes`.
      required: [id, kind, status, summary, opened_at]
      properties:
        id: {type: string}
        kind:
          type: string
          description: |
            `unknown`, `processing`, `conflicting_evidence`, `correction`, `duplicate_charge`, `provider_missing`,
            `missing_from_report`, `unmatched_charge` or `recovery`.
        status: {type: string, enum: [open, closed]}
        summary: {type: string}
        provider: {type: string}
        attempt_id: {type: string}
        attempt: {$ref: "#/components/schemas/Attempt"}
        proposal: {$ref: "#/components/schemas/Proposal"}
        opened_at: {type: string, format: date-time}
        closed_at: {type: string, format: date-time}
        closed_by: {type: string}
        resolution: {type: string}
        history: {type: array, description: "The attempt's first 1,000 entries.", items: {$ref: "#/components/schemas/HistoryEntry"}}
        proposals: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Proposal"}}
        notes: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Note"}}
    CaseList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Case"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    Action:
      type: string
      description: "`resend` is one send under a new deadline, with the same key and only inside the key window. `dismiss` closes a case whose attempt is resolved."
      enum: [mark_succeeded, mark_failed, resend, dismiss]
    Proposal:
      type: object
      description: One operator's wish, which takes effect when another approves it.
      required: [id, action, reason, status, proposed_by, proposed_at]
      properties:
        id: {type: string}
        action: {$ref: "#/components/schemas/Action"}
        reason: {type: string}
        status: {type: string, enum: [open, approved, rejected, superseded, void], description: "`void` follows a send, new evidence or the closing of the case."}
        proposed_by: {type: string}
        proposed_at: {type: string, format: date-time}
        decided_by: {type: string}
        decided_at: {type: string, format: date-time}
        decision_reason: {type: string}
    Note:
      type: object
      required: [at, actor, text]
      properties:
        at: {type: string, format: date-time}
        actor: {type: string}
        text: {type: string}
    ProposalRequest:
      type: object
      additionalProperties: false
      required: [action, reason]
      properties:
        action: {$ref: "#/components/schemas/Action"}
        reason: {type: string, maxLength: 2000, description: What the proposal rests on.}
    ApprovalRequest:
      type: object
      additionalProperties: false
      required: [proposal_id]
      properties:
        proposal_id: {type: string, maxLength: 64}
    RejectionRequest:
      type: object
      additionalProperties: false
      required: [proposal_id]
      properties:
        proposal_id: {type: string, maxLength: 64}
        reason: {type: string, maxLength: 2000}
    NoteRequest:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, maxLength: 2000}
    BulkRecheckRequest:
      type: object
      additionalProperties: false
      required: [case_ids]
      properties:
        case_ids: {type: array, minItems: 1, maxItems: 1000, items: {type: string, maxLength: 64}}
    BulkProposalRequest:
      type: object
      additionalProperties: false
      required: [case_ids, action, reason]
      properties:
        case_ids: {type: array, minItems: 1, maxItems: 1000, items: {type: string, maxLength: 64}}
        action: {$ref: "#/components/schemas/Action"}
        reason: {type: string, maxLength: 2000, description: What the proposals rest on.}
    BulkApprovalRequest:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/BulkApproval"}}
    BulkApproval:
      type: object
      additionalProperties: false
      required: [case_id, proposal_id]
      properties:
        case_id: {type: string, maxLength: 64}
        proposal_id: {type: string, maxLength: 64}
    CaseResult:
      type: object
      description: What was done with one case. With a `problem`, nothing was.
      required: [case_id]
      properties:
        case_id: {type: string}
        proposal_id: {type: string}
        problem: {$ref: "#/components/schemas/Problem"}
    CaseResults:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/CaseResult"}}
    AuditEntry:
      type: object
      required: [number, at, actor, action, subject]
      properties:
        number: {type: integer, format: int64}
        at: {type: string, format: date-time}
        actor: {type: string, description: The token's name.}
        action: {type: string, description: "Such as `proposed`, `approved`, `paused` or `token_revoked`."}
        subject: {type: string, description: What was acted on.}
        detail: {type: string}
    AuditList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    Reconciliation:
      type: object
      description: One uploaded report, and what has been made of it so far.
      required: [id, provider, status, sha256, size_bytes, uploaded_by, created_at, progress, counts, resolved]
      properties:
        id: {type: string}
        provider: {type: string}
        status: {type: string, enum: [running, done, failed]}
        error: {type: string, description: "Why it failed, by row and column where there is one."}
        file_name: {type: string}
        format: {type: string, description: The kind of report that the file turned out to be.}
        sha256: {type: string}
        size_bytes: {type: integer, format: int64}
        from: {type: string, format: date-time, description: The start of the period that the file covers.}
        to: {type: string, format: date-time, description: "Its end, which is not included."}
        uploaded_by: {type: string}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        progress: {$ref: "#/components/schemas/Progress"}
        counts: {type: object, description: The number of findings in each class., additionalProperties: {type: integer}}
        resolved: {type: integer, description: Attempts whose outcome this report decided.}
        warnings: {type: array, items: {type: string}}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        findings_cursor: {type: string, description: "Where there are more findings, the `cursor` for the rest."}
    Progress:
      type: object
      required: [rows_done, rows_total]
      properties:
        phase: {type: string, description: "While running: `checking`, `matching`, then `searching`."}
        rows_done: {type: integer}
        rows_total: {type: integer, description: Known once the file has been checked.}
    ReconciliationList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Reconciliation"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    Finding:
      type: object
      description: One row of the report, or one of our successes that it lacks.
      required: [class]
      properties:
        class: {type: string, enum: [mismatched, unreadable, ours_only, provider_only, matched, fee, payout, other]}
        row: {type: integer, description: "The line in the file, from 1."}
        type: {type: string, description: As the report spells it.}
        attempt_id: {type: string}
        provider_reference: {type: string}
        amount: {type: string, description: "The report's, in major units."}
        currency: {type: string}
        at: {type: string, format: date-time}
        our_amount: {type: string}
        our_currency: {type: string}
        our_status: {$ref: "#/components/schemas/Status"}
        detail: {type: string}
    FindingList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    Provider:
      type: object
      required: [name, type, default, paused]
      properties:
        name: {type: string}
        type: {type: string, description: "`http`, `stripe` or `adyen`."}
        default: {type: boolean, description: A request without `provider` goes here.}
        paused: {type: boolean}
        throttled_until: {type: string, format: date-time, description: A 429 from the provider holds back calls until then.}
    ProviderList:
      type: object
      required: [data, has_more]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Provider"}}
        next_cursor: {type: string}
        has_more: {type: boolean}
    PauseRequest:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string, maxLength: 2000, description: For the audit log.}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, description: Always `ok`.}
    Problem:
      type: object
      description: An RFC 9457 problem. Branch on `code`, and show `detail` to people.
      required: [type, title, status, code, detail]
      properties:
        type: {type: string, description: Always `about:blank`.}
        title: {type: string, description: The HTTP status in words.}
        status: {type: integer, description: The HTTP status.}
        code: {type: string, description: "A stable name, such as `reference_in_use`."}
        detail: {type: string, description: "The cause, and what to do."}
        attempt_id: {type: string, description: The attempt that is in the way.}
        attempt: {$ref: "#/components/schemas/Attempt"}
        errors:
          type: array
          description: The fields or parameters at fault, at most 20.
          items: {$ref: "#/components/schemas/FieldError"}
    FieldError:
      type: object
      required: [detail]
      properties:
        pointer: {type: string, description: "A JSON Pointer into the body, such as `/amount`."}
        parameter: {type: string, description: The name of a query parameter.}
        detail: {type: string}
