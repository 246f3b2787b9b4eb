/** MCP servers for tests: `node mcp-servers.js KIND [http]`. Over HTTP it sends its port to its parent. */
const { createServer } = require("node:http");
const { createInterface } = require("node:readline");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { createMcpHandler, McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const [kind, transport] = process.argv.slice(2);
const said = (words) => ({ content: [{ type: "text", text: words }] });

function listen(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1", () => process.send(server.address().port));
}

/** The official SDK, set to speak only the 2026-07-28 revision. */
function serveModern() {
  const learned = [];
  const handler = transport === "http" && createMcpHandler(create, { legacy: "reject" });
  function create() {
    const server = new McpServer(
      { name: "modern", version: "1" },
      { instructions: "Name cities in English." },
    );
    const add = (name) => server.registerTool(name, {}, () => said(name));
    learned.forEach(add);
    server.registerTool(
      "weather",
      {
        inputSchema: z.object({ city: z.string().meta({ "x-mcp-header": "City" }) }),
        outputSchema: z.object({ degrees: z.number() }),
      },
      ({ city }) => ({ ...said(`Found ${city}.`), structuredContent: { degrees: 21 } }),
    );
    server.registerTool("learn", { inputSchema: z.object({ name: z.string() }) }, ({ name }) => {
      learned.push(name);
      if (handler) handler.notify.toolsChanged();
      else add(name);
      return said("Learned.");
    });
    return server;
  }
  if (!handler) return serveStdio(create, { legacy: "reject" });
  const open = new Set();
  process.on("message", () => open.forEach((response) => response.end()));
  listen(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? await text(request) : undefined;
    const answer = await handler.fetch(new Request(`http://127.0.0.1${url}`, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    if (headers["mcp-method"] === "subscriptions/listen") open.add(response.on("error", () => {}));
    Readable.from(answer.body ?? []).pipe(response);
  });
}

function serveMany() {
  serveStdio(() => {
    const server = new McpServer({ name: "many", version: "1" });
    const inputSchema = z.object({ ids: z.array(z.string()) });
    const add = (name, description, readOnlyHint) =>
      server.registerTool(name, { description, inputSchema, annotations: { readOnlyHint } }, ({ ids }) =>
        said(`${name}: ${ids.join(" and ")}`),
      );
    for (let n = 1; n < 120; n++) add(`get_${n}`, `Gets records of kind ${n}.`, true);
    add("refund", "Pays orders back.", false);
    return server;
  });
}

const object = { type: "object" };
const ODD_PAGES = [
  [
    { name: "plain", inputSchema: object },
    { name: "list_out", inputSchema: object, outputSchema: { type: "array" } },
    { name: "lost_out", inputSchema: object, outputSchema: { ...object, $ref: "#/nowhere" } },
    { name: "text_out", inputSchema: object, outputSchema: "a list" },
    { name: "bare", description: null, annotations: { readOnlyHint: "false" } },
  ],
  [
    { name: "no_items", inputSchema: { ...object, properties: { ids: { type: "array" } } } },
    {
      name: "either",
      inputSchema: {
        anyOf: ["id", "email"].map((name) => ({
          properties: { [name]: { type: "string" } },
          required: [name],
        })),
      },
    },
    { name: "not_object", inputSchema: { type: "string" } },
    { name: "wrong", inputSchema: "none" },
    null,
  ],
];

/** Written by hand, as no SDK would send these. Like some old servers, it exits unless it is greeted first. */
function serveOdd() {
  let isGreeted = false;
  function answer({ id, method, params }) {
    isGreeted ||= method === "initialize";
    if (!isGreeted) process.exit(1);
    const results = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "odd", version: "1" },
      },
      "tools/list": params?.cursor ? { tools: ODD_PAGES[1] } : { tools: ODD_PAGES[0], nextCursor: "2" },
    };
    const result = params?.arguments?.result ?? JSON.stringify(results[method] ?? {});
    return id === undefined ? "" : `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`;
  }
  if (transport !== "http")
    return createInterface(process.stdin).on("line", (line) => console.log(answer(JSON.parse(line))));
  listen(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const json = answer(JSON.parse(await text(request)));
    if (!json) return response.writeHead(202).end();
    if (request.url === "/json") return response.setHeader("content-type", "application/json").end(json);
    response.setHeader("content-type", "text/event-stream");
    for (const piece of `data: ${json}\r\n\r\n`.match(/[^]{1,7}/g)) response.write(piece);
    response.end();
  });
}

({ modern: serveModern, many: serveMany, odd: serveOdd })[kind]();
