/** An MCP server in the test's own process, so that the test decides when a call returns. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

/** `slow` only reads, and `pay` needs approval. */
export async function startShop(run: (tool: "slow" | "pay", name: string) => Promise<void>) {
  const inputSchema = z.object({ name: z.string() });
  const handler = createMcpHandler(() => {
    const shop = new McpServer({ name: "shop", version: "1" });
    for (const tool of ["slow", "pay"] as const) {
      const annotations = { readOnlyHint: tool === "slow" };
      shop.registerTool(tool, { inputSchema, annotations }, async ({ name }) => {
        await run(tool, name);
        return { content: [{ type: "text", text: "Done" }] };
      });
    }
    return shop;
  });
  const server = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? await text(request).catch(() => "") : undefined;
    const options = { method, headers, body } as RequestInit;
    const answer = await handler.fetch(new Request(`http://127.0.0.1${url}`, options));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    async close() {
      server.closeAllConnections();
      await Promise.all([handler.close(), once(server.close(), "close")]);
    },
  };
}
