import type { Message, ModelRequest } from "../../../domain/models/model";
import { plain } from "../../../domain/text";

/** It never starts with the user's words, because a CLI takes a leading `/` or `!` for a command. */
export function renderPrompt({ system, messages }: ModelRequest): string {
  const parts = [
    "Write the assistant's next message in this conversation, as plain text. Use no tools.",
    ...(system.trim() ? [section("system", system)] : []),
    ...messages.map(renderMessage),
  ];
  return plain(`${parts.join("\n\n")}\n`);
}

function renderMessage(message: Message): string {
  if (message.role === "user") return section("user", message.text);
  if (message.role === "tool") return section(message.isError ? "tool_error" : "tool_result", message.text);
  const calls = message.toolCalls.map((call) => `[called ${call.name} ${JSON.stringify(call.arguments)}]`);
  return section("assistant", [message.text, ...calls].filter(Boolean).join("\n"));
}

/** Text that spells one of the tags must not end its section and speak as another role. */
function section(tag: string, text: string): string {
  const inert = text.replace(/<(?=\/?(system|user|assistant|tool_result|tool_error)\b)/gi, "&lt;");
  return `<${tag}>\n${inert}\n</${tag}>`;
}
