/** A server's tools and results, as agents see them. */
import { createHash } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { ToolResult } from "../../../domain/journal";
import type { JsonObject } from "../../../domain/model";
import { MAX_TOOL_NAME, prefixOf, toSafeName } from "../../../domain/tool-catalog";
import { type Approval, needsApproval } from "../../../domain/tool-settings";
import type { Tool } from "../tool";
import type { McpServer } from "./server";

/** A hash tells apart names that would be the same once they are cut or their characters replaced. */
function nameOf(server: string, tool: string, safeNames: string[]): string {
  const safe = toSafeName(tool);
  const name = prefixOf(server) + safe;
  const clashes = safe !== tool && safeNames.indexOf(safe) !== safeNames.lastIndexOf(safe);
  if (!clashes && name.length <= MAX_TOOL_NAME) return name;
  const hash = createHash("sha256").update(`${server}/${tool}`).digest("hex").slice(0, 8);
  return `${name.slice(0, MAX_TOOL_NAME - 9)}_${hash}`;
}

function textOf(block: CallToolResult["content"][number]): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[link: ${block.name}, ${block.uri}]`;
    case "resource":
      return "text" in block.resource
        ? block.resource.text
        : `[file ${block.resource.uri}, not shown: only text can be read]`;
    default:
      return `[${block.mimeType}, not shown: only text can be read]`;
  }
}

function toResult({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const text = content.map(textOf).join("\n") || JSON.stringify(structuredContent) || "(no output)";
  return { text, isError: isError === true };
}

export function toolsOf(server: McpServer, approvals: Map<string, Approval>): Tool[] {
  const { config } = server;
  const safeNames = server.tools.map(({ name }) => toSafeName(name));
  return server.tools.map((tool) => {
    const name = nameOf(config.name, tool.name, safeNames);
    const { $schema: _, ...schema } = tool.inputSchema;
    const { readOnlyHint = false, idempotentHint = false } = tool.annotations ?? {};
    return {
      spec: {
        name,
        description: tool.description ?? tool.title ?? "",
        // OpenAI refuses an object schema without `properties`.
        parameters: { properties: {}, ...schema } as JsonObject,
      },
      assistants: config.assistants,
      isRepeatable: readOnlyHint || idempotentHint,
      needsApproval: needsApproval(approvals.get(name) ?? config.approval, readOnlyHint),
      timeoutMs: config.timeout,
      run: async (args, { signal }) => toResult(await server.call(tool.name, args, signal)),
    };
  });
}
