openapi: 3.1.0
info:
  title: Weir
  version: "1"
  description: |
    The routes under /api/v1/weir are Weir's own, and are the same in `weir serve` and in RuleGo-Server.
    The others are RuleGo-Server's, which `weir serve` answers in the same shapes.
servers: [{url: /}]
security: [{token: []}]

paths:
  /api/v1/rules:
    get:
      operationId: listRules
      summary: List the chains' definitions, the latest change first
      parameters:
        - {name: keywords, in: query, schema: {type: string}, description: Part of an id or a name}
        - {name: root, in: query, schema: {type: boolean}}
        - {name: disabled, in: query, schema: {type: boolean}}
        - {name: category, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer, default: 1}, description: 0 gives all}
        - {name: size, in: query, schema: {type: integer, default: 20}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [total, page, size, items]
                properties:
                  total: {type: integer}
                  page: {type: integer}
                  size: {type: integer}
                  items: {type: array, items: {$ref: "#/components/schemas/Definition"}}
  /api/v1/rules/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getRule
      summary: Get a chain's definition, with ******** in the place of each secret
      responses:
        "200": {description: The definition, content: {application/json: {schema: {$ref: "#/components/schemas/Definition"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: saveRule
      summary: Check a chain, run it and save it. A secret that is given as ******** keeps its value
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Definition"}}}}
      responses:
        "200": {description: It has been saved}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteRule
      summary: Stop a chain, and delete it with its state
      responses:
        "204": {description: It has gone}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/latest:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getLatestRule
      summary: Get the chain that was saved last, whatever the id
      responses:
        "200": {description: The definition, content: {application/json: {schema: {$ref: "#/components/schemas/Definition"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/operate/{operation}:
    parameters:
      - $ref: "#/components/parameters/id"
      - {name: operation, in: path, required: true, schema: {enum: [start, stop]}}
    post:
      operationId: operateRule
      summary: Enable or disable a chain. It keeps its state
      responses:
        "200": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/base:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: saveRuleBase
      summary: Change the name, root, debugMode, configuration and additionalInfo of a chain
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
      responses:
        "200": {description: It has been saved}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/config/{key}:
    parameters:
      - $ref: "#/components/parameters/id"
      - {name: key, in: path, required: true, schema: {type: string}, description: "Such as vars"}
    post:
      operationId: saveRuleConfiguration
      summary: Change one key of a chain's configuration
      requestBody: {required: true, content: {application/json: {schema: {}}}}
      responses:
        "200": {description: It has been saved}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/execute/{msgType}:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/msgType"}]
    post:
      operationId: executeRule
      summary: Send a message, and wait for it. The parameters of the query become its metadata
      requestBody: {content: {application/json: {schema: {}}, text/plain: {schema: {type: string}}}}
      responses:
        "200": {description: The message as it left the chain, content: {application/json: {schema: {}}}}
        "400": {description: The error of the node that failed it, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules/{id}/notify/{msgType}:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/msgType"}]
    post:
      operationId: notifyRule
      summary: Send a message, and do not ask what became of it
      requestBody: {content: {application/json: {schema: {}}, text/plain: {schema: {type: string}}}}
      responses:
        "200": {description: The chain has it}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/components:
    get:
      operationId: listComponents
      summary: Get the forms of the nodes and endpoints
      responses:
        "200":
          description: The forms
          content:
            application/json:
              schema:
                type: object
                required: [nodes, endpoints]
                properties:
                  nodes: {type: array, items: {$ref: "#/components/schemas/Form"}}
                  endpoints: {type: array, items: {$ref: "#/components/schemas/Form"}}

  /api/v1/weir/openapi.json:
    get:
      operationId: getOpenAPI
      summary: Get this document
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object}}}}
  /api/v1/weir/locales/zh:
    get:
      operationId: getChinesePack
      summary: Get the Chinese of Weir's forms, as a language pack of RuleGo's editor
      responses:
        "200": {description: The pack, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
  /api/v1/weir/chains:
    get:
      operationId: getOverview
      summary: Get the health and the counters of every chain
      responses:
        "200": {description: The overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
  /api/v1/weir/chains/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getChain
      summary: Get the health and the counters of one chain
      responses:
        "200": {description: Its status, content: {application/json: {schema: {$ref: "#/components/schemas/ChainStatus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/check:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: checkChain
      summary: Say what is wrong with a definition, and what saving it would do to the state. It changes nothing
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Definition"}}}}
      responses:
        "200": {description: The verdict, content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/dead-letters:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/onlyNode"}]
    get:
      operationId: listDeadLetters
      summary: List the results that a sink has refused, the oldest first
      parameters:
        - {name: offset, in: query, schema: {type: integer, default: 0}}
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 1000}}
      responses:
        "200":
          description: A page. It ends early at 1 MiB
          content:
            application/json:
              schema:
                type: object
                required: [total, letters]
                properties:
                  total: {type: integer}
                  letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropDeadLetters
      summary: Delete the dead letters
      responses:
        "200": {$ref: "#/components/responses/Count"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/dead-letters/resend:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/onlyNode"}]
    post:
      operationId: resendDeadLetters
      summary: Send the dead letters to their sinks again
      responses:
        "200": {$ref: "#/components/responses/Count"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/nodes/{node}/rows:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/node"}]
    get:
      operationId: getRows
      summary: Get a SQL node's live table, or its open windows so far
      parameters:
        - {name: key, in: query, schema: {type: string}, description: "A JSON object, whose columns the rows must equal"}
        - {name: after, in: query, schema: {type: string}, description: The next of the page before}
        - {name: limit, in: query, schema: {type: integer, default: 1000, maximum: 10000}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
                  next: {type: string, description: Absent on the last page}
                  note: {type: string, description: "Why there are no rows, if the query holds none"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/nodes/{node}/reset:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/node"}]
    post:
      operationId: resetNode
      summary: Make a SQL node start empty, by raising its stateVersion
      responses:
        "204": {description: It has been reset}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/nodes/{node}/tap:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/node"}]
    get:
      operationId: tapNode
      summary: Watch what goes into a SQL node, comes out and is rejected
      description: The first request opens the tap, and it closes when nobody has asked for 10 seconds. A request waits up to a second for an event.
      parameters:
        - {name: after, in: query, schema: {type: integer}, description: The next of the answer before}
      responses:
        "200":
          description: The events since then
          content:
            application/json:
              schema:
                type: object
                required: [events, next, dropped]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/TapEvent"}}
                  next: {type: integer}
                  dropped: {type: integer, description: How many events since then the tap has left out}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/nodes/{node}/recent:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/node"}]
    get:
      operationId: getRecent
      summary: Get some of the latest rows that went into a SQL node, as the steps of a trial
      responses:
        "200":
          description: The rows, the oldest first
          content:
            application/json:
              schema:
                type: object
                required: [steps]
                properties:
                  steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/chains/{id}/nodes/{node}/fields:
    parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/node"}]
    get:
      operationId: getFields
      summary: Get the fields of a SQL node's latest rows, and those that its query reads and no row has had
      responses:
        "200":
          description: The fields
          content:
            application/json:
              schema:
                type: object
                required: [seen, missing]
                properties:
                  seen: {type: array, items: {$ref: "#/components/schemas/Field"}}
                  missing: {type: array, items: {$ref: "#/components/schemas/MissingField"}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/weir/query:
    post:
      operationId: query
      summary: Try a query on some rows, with a virtual clock
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}
      responses:
        "200": {description: What came of it, content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/explain:
    post:
      operationId: explain
      summary: Check a query, and describe its plan
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              properties:
                sql: {type: string}
                dialect: {$ref: "#/components/schemas/Dialect"}
                from: {type: string, description: "An earlier query. The answer then says what an edit of it would keep"}
                tables: {$ref: "#/components/schemas/Tables"}
                functions: {$ref: "#/components/schemas/Scripts"}
                batch: {type: boolean}
      responses:
        "200": {description: The plan, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/weir/functions:
    get:
      operationId: listFunctions
      summary: List the functions of the SQL
      responses:
        "200":
          description: The functions
          content:
            application/json:
              schema:
                type: object
                required: [functions]
                properties:
                  functions: {type: array, items: {$ref: "#/components/schemas/Function"}}
  /api/v1/weir/recipes:
    get:
      operationId: listRecipes
      summary: List the cookbook's recipes, as trials
      responses:
        "200":
          description: The recipes
          content:
            application/json:
              schema:
                type: object
                required: [recipes]
                properties:
                  recipes: {type: array, items: {$ref: "#/components/schemas/Recipe"}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: A chain's id}
    node: {name: node, in: path, required: true, schema: {type: string}, description: A SQL node's id}
    onlyNode: {name: node, in: query, schema: {type: string}, description: Only those of this SQL node}
    msgType: {name: msgType, in: path, required: true, schema: {type: string}}
  responses:
    Error: {description: A refusal, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Count:
      description: How many they were
      content: {application/json: {schema: {type: object, required: [count], properties: {count: {type: integer}}}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        line: {type: integer, description: "The place of an error in SQL, from 1"}
        column: {type: integer, description: In characters}
        length: {type: integer, description: In characters}
        hint: {type: string}
    Row: {type: object, additionalProperties: true}
    Counts: {type: object, additionalProperties: {type: integer}}
    Definition:
      description: A RuleGo rule chain
      type: object
      required: [ruleChain, metadata]
      additionalProperties: true
      properties:
        ruleChain: {type: object, additionalProperties: true}
        metadata: {type: object, additionalProperties: true}
    Form:
      description: |
        RuleGo's form of a node or an endpoint. Its label and desc are in English.
        RuleGo gives a form no place for another language, so Weir's forms have their Chinese in
        fields[0].component.zhForm, and each field has its own in component.zh. RuleGo's own forms have neither.
      type: object
      required: [type]
      additionalProperties: true
      properties:
        type: {type: string}
        label: {type: string}
        desc: {type: string}
        category: {type: string, description: "Of Weir's forms, stream for a node and endpoint for a source"}
        fields: {type: [array, "null"], items: {$ref: "#/components/schemas/FormField"}, description: The keys of its configuration}
        relationTypes: {type: [array, "null"], items: {type: string}}
        router:
          description: Of an endpoint
          type: object
          additionalProperties: true
          properties:
            hide: {type: boolean, description: "The user has no path to choose. Give the router a from.path of *"}
            from:
              type: object
              additionalProperties: true
              properties:
                path: {$ref: "#/components/schemas/FormField"}
    FormField:
      type: object
      required: [name, type]
      additionalProperties: true
      properties:
        name: {type: string, description: Its key in the configuration}
        type: {type: string, description: "In Weir's forms: string, bool, int, int64, uint64, float64, array, map, struct, or any for any JSON"}
        label: {type: string}
        desc: {type: string}
        defaultValue: {description: "What leaving the key out means. Where it is null, empty or 0, desc says"}
        required: {type: boolean, description: "RuleGo's own forms say so only in rules"}
        rules: {type: [array, "null"], items: {type: object, additionalProperties: true}}
        fields:
          description: |
            The keys of a struct, of each object in an array (tables, schema), or of each value of a map (streams).
            Two may have one name if their component.when differs. Without fields, an array holds text and a map holds
            text by name, but for the rows of a table or of the simulator, which are objects, and the simulator's fields.
          type: [array, "null"]
          items: {$ref: "#/components/schemas/FormField"}
        component:
          type: [object, "null"]
          additionalProperties: true
          properties:
            type: {type: string, description: "select, codeEditor or textarea. Absent where the field's type says enough"}
            language: {type: string, description: Of a codeEditor}
            options:
              description: Of a select
              type: array
              items:
                type: object
                required: [label, value]
                properties:
                  label: {type: string}
                  value: {description: "Text or a number. Empty text is the same as leaving the key out"}
                  zh: {$ref: "#/components/schemas/FormText"}
            secret: {type: boolean, description: It is a password}
            requiredUnless: {type: string, description: "Exactly one of this field and the named one must be given"}
            when:
              description: The field applies, and is required if it says so, only while a sibling has one of these values
              type: object
              required: [field, values]
              properties:
                field: {type: string}
                values: {type: array, items: {type: string}}
            zh: {$ref: "#/components/schemas/FormText"}
            zhForm: {$ref: "#/components/schemas/FormText"}
    FormText:
      description: A label and a description in Chinese
      type: object
      required: [label]
      properties:
        label: {type: string}
        desc: {type: string}

    Overview:
      type: object
      required: [time, memory, chains]
      properties:
        time: {type: string, format: date-time, description: When the counters were read}
        memory:
          type: object
          required: [usedBytes]
          properties:
            usedBytes: {type: integer, description: What Go holds for the whole process}
            limitBytes: {type: integer, description: "GOMEMLIMIT, if there is one"}
        chains: {type: array, items: {$ref: "#/components/schemas/ChainStatus"}}
    ChainStatus:
      type: object
      required: [id, name, time, state, problems, nodes, connections]
      properties:
        id: {type: string}
        name: {type: string}
        time: {type: string, format: date-time}
        state: {enum: [running, disabled, failed]}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}, description: The gravest first}
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeStatus"}, description: "The endpoints, and then the nodes"}
        connections:
          type: array
          description: An endpoint's routes are among them, with no relation
          items:
            type: object
            required: [from, to, relation]
            properties:
              from: {type: string}
              to: {type: string}
              relation: {type: string}
              chain: {type: string, description: "The chain of to, if it is another. An empty to is then its first node"}
    Problem:
      type: object
      required: [kind, severity, text]
      properties:
        kind: {enum: [not_loaded, source_away, sink_away, node_fault, dead_letters, missing_field, invalid_values, rejections, no_input]}
        severity: {enum: [error, warning]}
        node: {type: string}
        text: {type: string, description: A sentence in English}
        subject: {type: string, description: "What it is about: a cause, a field, an expression or a reason"}
        suggestion: {type: string, description: The field that may have been meant}
        count: {type: integer}
    NodeStatus:
      type: object
      required: [id, type, name, role]
      properties:
        id: {type: string}
        type: {type: string}
        name: {type: string}
        role: {enum: [source, sql, decoder, sink, other]}
        in: {type: integer, description: "Rows, or for a source or a decoder messages. Counts start with the process, and are absent where none is kept"}
        out: {type: integer}
        rejected: {$ref: "#/components/schemas/Counts"}
        fault: {type: string}
        connected: {type: boolean, description: Of a source}
        query: {$ref: "#/components/schemas/QueryStatus"}
    QueryStatus:
      type: object
      required: [sql, used, filtered, keys, stateBytes, stateLimit, queuedRows, backlogRows, backlogBytes, backlogSeconds, deadLetters, durable, invalidValues, missingFields]
      properties:
        sql: {type: string}
        dialect: {$ref: "#/components/schemas/Dialect"}
        used: {type: integer}
        filtered: {type: integer}
        keys: {type: integer}
        stateBytes: {type: integer}
        stateLimit: {type: integer, description: 0 if there is none}
        queuedRows: {type: integer, description: "Rows that await delivery, with those in backlogs"}
        backlogRows: {type: integer}
        backlogBytes: {type: integer}
        backlogSeconds: {type: number}
        deadLetters: {type: integer}
        durable: {type: boolean}
        watermark: {type: string, format: date-time, description: Absent on arrival time}
        invalidValues: {$ref: "#/components/schemas/Counts"}
        missingFields: {type: array, items: {$ref: "#/components/schemas/MissingField"}}
        cluster: {$ref: "#/components/schemas/ClusterStatus"}
    ClusterStatus:
      type: object
      description: Of a node that runs in a cluster. Its other figures are then this member's share
      required: [name, member, exchangedRows, keyGroups]
      properties:
        name: {type: string, description: That of the consumer group}
        member: {type: string, description: "This one, as its host's name and its process's id"}
        exchangedRows: {type: integer}
        keyGroups:
          type: array
          description: Empty while the member is not in the group
          items:
            type: object
            required: [number, member, own, lag, restored]
            properties:
              number: {type: integer}
              member: {type: string, description: Empty if none is known to hold it}
              own: {type: boolean}
              lag: {type: integer, description: Records of its partitions that are not committed yet}
              restored: {type: number, description: "Of an own key group, from 0 to 1. At 1 it runs"}
    Verdict:
      type: object
      required: [errors, warnings, edits]
      properties:
        errors: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}}
        edits:
          type: array
          description: One for each running SQL node whose query would change
          items:
            type: object
            required: [node, changes]
            properties:
              node: {type: string}
              changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
    Change:
      type: object
      required: [fate, state]
      properties:
        fate: {enum: [kept, fresh, flushed, dropped]}
        state: {type: string}
        note: {type: string}
    DeadLetter:
      type: object
      required: [node, sink, since, error, metadata, data]
      properties:
        node: {type: string}
        sink: {type: string}
        since: {type: string, format: date-time}
        error: {type: string}
        metadata: {type: object, additionalProperties: {type: string}}
        data: {description: "JSON where the message is, and otherwise its text"}

    TapEvent:
      type: object
      required: [kind, time, data]
      properties:
        kind: {enum: [in, out, rejected]}
        time: {type: string, format: date-time}
        data: {type: string, description: "The row's text, which may not be JSON"}
        cut: {type: boolean, description: Set if data is only the start of it}
        stream: {type: string}
        reason: {type: string}
        error: {type: string}
    Field:
      type: object
      required: [name, types, example]
      properties:
        name: {type: string, description: "Its path, as SQL spells it"}
        stream: {type: string}
        types: {type: array, items: {enum: ["null", boolean, number, text, array, object]}}
        example: {type: string}
    MissingField:
      type: object
      required: [name, rows]
      properties:
        name: {type: string}
        stream: {type: string}
        rows: {type: integer, description: How many have lacked it}
        nearest: {type: string}

    Tables: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Row"}}, description: Rows by the table's name}
    Step:
      description: A row, a wait or a flush
      type: object
      properties:
        row: {description: A JSON object. Anything else is rejected}
        stream: {type: string}
        meta: {type: object, additionalProperties: {type: string}}
        at: {type: string, format: date-time, description: The clock moves on to this first}
        wait: {type: string, description: "A duration, such as 1m"}
        flush: {type: boolean}
    Dialect: {type: string, enum: [weir, ekuiper], description: The SQL that the query is written in. By default weir}
    Scripts:
      description: Functions in JavaScript, by name, as a node has them
      type: object
      additionalProperties:
        type: object
        required: [script]
        properties:
          script: {type: string}
          aggregate: {type: boolean}
    Trial:
      description: Give one of rows, text and steps
      type: object
      required: [sql]
      properties:
        sql: {type: string}
        dialect: {$ref: "#/components/schemas/Dialect"}
        rows: {type: array, items: {}}
        text: {type: string, description: "JSON, JSON Lines or CSV, as weir query reads them"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        start: {type: string, format: date-time, description: What the clock reads at first. By default the first step's at, or else the real time}
        interval: {type: string, description: The time that passes between two of rows or of text. By default none}
        streamField: {type: string, description: The field that names each row's stream}
        tables: {$ref: "#/components/schemas/Tables"}
        functions: {$ref: "#/components/schemas/Scripts"}
        batch: {type: boolean}
        flush: {type: boolean, default: true, description: Whether open windows give their results at the end}
        final: {type: boolean, description: "Give a live table as it ends, and not its changes"}
        timeline: {type: boolean}
    Outcome:
      type: object
      required: [results, rejected, notes]
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/Row"}}
        columns: {type: array, items: {type: string}, description: Absent if they depend on the rows}
        rejected:
          type: array
          items:
            type: object
            required: [reason, error, row]
            properties:
              index: {type: integer, description: "The place of the row among those given, from 0. Absent for a result"}
              reason: {type: string}
              error: {type: string}
              row: {description: "JSON where it is, and otherwise its text"}
        notes: {type: array, items: {type: string}, description: "Fields that no row had, and values of the wrong type"}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        timeline: {$ref: "#/components/schemas/Timeline", description: "Absent, with a note, if there are too many windows"}
    Timeline:
      description: Times are milliseconds since 1970
      type: object
      required: [eventTime, rows, windows, results]
      properties:
        eventTime: {type: boolean, description: Whether the rows bring their own time}
        rows:
          type: array
          description: In order of arrival
          items:
            type: object
            required: [index, fate, data, windows]
            properties:
              index: {type: integer}
              time: {type: number, description: Absent if it has none}
              watermark: {type: number, description: "As it stood after this row. Under per_key it is that of the row's key"}
              fate: {enum: [used, filtered, matched, late, rejected], description: "matched is a row of a pattern's match, or of a joined pair"}
              stream: {type: string}
              key: {type: string, description: Its group or partition}
              data: {type: string, description: "The row's text, up to 1 KiB"}
              windows: {type: array, items: {type: integer}, description: Places in windows}
        windows:
          type: array
          items:
            type: object
            required: [start, end]
            properties:
              start: {type: number}
              end: {type: number}
              key: {type: string, description: "Set where each key has its own, as in a session"}
              firedAfter: {type: integer, description: The last row that had arrived when it fired. Absent if it is still open}
              flushed: {type: boolean}
        results:
          type: array
          description: One for each of the outcome's
          items:
            type: object
            required: [after]
            properties:
              after: {type: integer, description: "The last row that had arrived, or -1"}
              window: {type: integer}
    Plan:
      type: object
      required: [text, kind, node, streams, fields]
      properties:
        text: {type: string, description: As weir explain prints it}
        kind: {type: string}
        node: {type: string, description: The type of the node that runs it}
        streams: {type: array, items: {type: string}}
        fields: {type: array, items: {type: string}}
        columns: {type: array, items: {type: string}}
        key: {type: array, items: {type: string}, description: Of a live table}
        edit: {type: array, items: {$ref: "#/components/schemas/Change"}}
    Function:
      type: object
      required: [name, kind, arguments, description]
      properties:
        name: {type: string}
        kind: {type: string}
        arguments: {type: string}
        description: {type: string}
    Recipe:
      type: object
      description: Posted as a trial, it gives the results of its transcript
      required: [title, sql, start, steps, flush]
      properties:
        title: {type: string}
        sql: {type: string}
        start: {type: string, format: date-time}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        flush: {type: boolean, description: "False, since a recipe that ends in a flush has that among its steps"}
