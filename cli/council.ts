import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { ButlerClient } from "../client";
import type { TaskEvent } from "../domain/contracts/events";
import { newCouncil } from "../domain/council/schema";
import { ButlerError, messageOf } from "../domain/errors";
import { preview } from "../domain/text";
import { describeFields, fieldErrors } from "../domain/validation";
import { replyAtPrompt } from "./council-prompt";
import { describeEvent } from "./progress";
import { runTaskCommand } from "./task-command";

export interface CouncilOptions {
  json?: boolean;
  stakes?: string;
  seats?: string;
  mode?: string;
  deliverable?: string;
  autoApprove?: boolean;
  out?: string;
}

/** Returns the exit code, which is 0 also with no consensus. */
export function holdCouncil(
  topic: string,
  { out, seats, json, ...options }: CouncilOptions,
): Promise<number> {
  const parsed = newCouncil.safeParse({
    topic,
    ...options,
    seats: seats === undefined ? undefined : Number(seats) || 0,
  });
  if (!parsed.success) throw new ButlerError("invalid_request", describeFields(fieldErrors(parsed.error)));
  if (out !== undefined) claimFolder(out);
  return runTaskCommand({
    json,
    start: (client, interactive) => client.startCouncil({ ...parsed.data, limits: undefined, interactive }),
    describe: describeMeeting(),
    reply: replyAtPrompt,
    close: (client, { id }) =>
      out ? save(client, id, out) : `The minutes: GET /councils/${id}/documents/minutes.md`,
  });
}

/** Before the meeting, so that none is paid for whose documents have nowhere to go. */
function claimFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    if (readdirSync(folder).length > 0) throw new Error("it is not empty");
  } catch (error) {
    throw new ButlerError("invalid_request", `out: can't use ${folder}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

async function save(client: ButlerClient, id: string, folder: string): Promise<string> {
  const { documents } = await client.getCouncil(id);
  for (const name of documents)
    writeFileSync(path.join(folder, path.basename(name)), await client.getDocument(id, name));
  writeFileSync(
    path.join(folder, "ballots.json"),
    `${JSON.stringify(await client.getBallots(id), null, 2)}\n`,
  );
  return `Saved in ${folder}: ${[...documents, "ballots.json"].join(", ")}`;
}

function describeMeeting(): (event: TaskEvent) => string | undefined {
  const speakers = new Map<string, string>();
  return (event) => {
    if (event.type === "agent.started") {
      if (!event.instruction) return undefined;
      const headline = preview(event.instruction.split("\n", 1)[0] ?? "", 160);
      speakers.set(event.agentId, headline);
      return `  ${headline}`;
    }
    if (event.type !== "agent.ended") return describeEvent(event);
    return event.status === "failed" && speakers.has(event.agentId)
      ? `  failed: ${speakers.get(event.agentId)}`
      : undefined;
  };
}
