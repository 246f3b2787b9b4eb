import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate } from "node:timers/promises";
import { createAnthropicAdapter } from "../../../activities/models/anthropic";
import { createChatAdapter } from "../../../activities/models/chat-completions";
import { createResponsesAdapter } from "../../../activities/models/openai-responses";
import { ModelError } from "../../../domain/models/model";

const FACTORIES = {
  anthropic: createAnthropicAdapter,
  "openai-responses": createResponsesAdapter,
  "chat-completions": createChatAdapter,
};

export const APIS = Object.keys(FACTORIES);
export const KEY = "sk-test-5ecret/0123456789";
export const SSE = { "content-type": "text/event-stream" };
export const TOOL = { name: "look", description: "Looks.", parameters: { type: "object", properties: {} } };

export const user = (text) => ({ role: "user", text });

/** The messages that a reply adds to a transcript, each call with its result. */
export const turnOf = ({ text, toolCalls, opaque }) => [
  { role: "assistant", text, toolCalls, opaque },
  ...toolCalls.map(({ id }) => ({ role: "tool", callId: id, text: "done", isError: false })),
];

export const stream = (body, pieceBytes = Infinity) =>
  async function respond(response) {
    const bytes = Buffer.from(body);
    response.writeHead(200, SSE);
    for (let at = 0; at < bytes.length && !response.destroyed; at += pieceBytes) {
      response.write(bytes.subarray(at, at + pieceBytes));
      await setImmediate();
    }
    response.end();
  };

export const answer = (status, body, headers = {}) =>
  function respond(response) {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  };

const servers = [];

afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

/** A provider on loopback that gives the responses in order, then repeats the last. */
export async function startProvider(api, responses, endpoint = {}) {
  const script = [responses].flat();
  const requests = [];
  const server = createServer(async (request, response) => {
    const closed = once(response, "close");
    const raw = Buffer.concat(await request.toArray()).toString();
    requests.push({ url: request.url, headers: request.headers, raw, body: JSON.parse(raw), closed });
    await (script.length > 1 ? script.shift() : script[0])(response);
  });
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");

  const baseUrl = `http://127.0.0.1:${server.address().port}${api === "anthropic" ? "" : "/v1"}`;
  const adapter = FACTORIES[api]({ name: "acme", apiKey: KEY, baseUrl, ...endpoint });
  const deltas = [];
  const call = (request = {}, options = {}) =>
    adapter(
      {
        model: "m-1",
        system: "Be brief.",
        tools: [TOOL],
        messages: [user("Hi")],
        maxOutputTokens: 1000,
        ...request,
      },
      {
        signal: new AbortController().signal,
        stallTimeoutMs: 20_000,
        onText: (text) => deltas.push(text),
        ...options,
      },
    );

  return {
    server,
    requests,
    deltas,
    call,
    async fail(request, options) {
      const error = await call(request, options).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(ModelError);
      return error;
    },
    /** The body that is sent for this request. */
    async bodyOf(request) {
      await call(request);
      return requests.at(-1).body;
    },
  };
}
