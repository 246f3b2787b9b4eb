import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { anthropicEvents } from "./providers/streams";

/** A web site on a loopback address. */
export async function startSite(listener: RequestListener, host = "127.0.0.1") {
  const paths: string[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url!);
    listener(request, response);
  });
  await new Promise<void>((resolve) => server.listen(0, host, resolve));
  const { port } = server.address() as AddressInfo;
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://${host}:${port}`, port, paths, close };
}

export const SOURCE = { url: "https://inn.test/hours", title: "Hours" };
export const SEARCH_BLOCKS = [
  { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "inn hours" } },
  {
    type: "web_search_tool_result",
    tool_use_id: "srvtoolu_1",
    content: [{ type: "web_search_result", encrypted_content: "enc", ...SOURCE }],
  },
];

/** One search, and an answer that cites its result twice. */
export function anthropicSearch() {
  const events = anthropicEvents({
    content: [{ ...SEARCH_BLOCKS[0], input: {} }, SEARCH_BLOCKS[1], { type: "text", text: "Open daily." }],
  });
  const delta = (index, change) => ({ type: "content_block_delta", index, delta: change });
  const cite = delta(2, {
    type: "citations_delta",
    citation: { type: "web_search_result_location", ...SOURCE },
  });
  events.splice(-3, 0, cite, cite);
  events.splice(2, 0, delta(0, { type: "input_json_delta", partial_json: '{"query":"inn hours"}' }));
  events.at(-2).usage.server_tool_use = { web_search_requests: 1 };
  return events;
}
