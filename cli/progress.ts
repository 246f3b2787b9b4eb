import type { TaskEvent } from "../domain/contracts/events";
import { preview } from "../domain/text";

/** One line for each event that a person would want to see. */
export function describeEvent(event: TaskEvent): string | undefined {
  const indent = (agentId: string): string => "  ".repeat(agentId.split(".").length - 1);
  switch (event.type) {
    case "agent.started":
      return `${indent(event.agentId)}${event.assistant}: ${preview(event.instruction ?? "thinking")}`;
    case "agent.ended":
      return `${indent(event.agentId)}${event.assistant} ${event.status}`;
    case "brake.decided":
      return event.allowed
        ? undefined
        : `${indent(event.agentId)}the ${event.brake} brake said no (limit ${event.limit})`;
    case "step.retrying":
      return `${indent(event.agentId)}retrying: ${preview(event.error.message, 200)}`;
    default:
      return undefined;
  }
}

/** A model's words stay words: an escape sequence in them could drive the terminal. */
export function forTerminal(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
}
