import { readFileSync } from "node:fs";
import { ballotFile } from "../domain/council/rules";
import { scoreMeeting } from "../domain/council/score";
import { ButlerError, messageOf } from "../domain/errors";
import { preview } from "../domain/text";
import { decodeText, parseJson } from "../domain/text-file";
import { describeFields, fieldErrors } from "../domain/validation";
import { readSettings } from "./find-server";
import { forTerminal } from "./progress";

function readJson(file: string): unknown {
  try {
    return parseJson(decodeText(readFileSync(file)));
  } catch (error) {
    throw new ButlerError(
      "invalid_request",
      forTerminal(`Can't read ${file}: ${preview(messageOf(error), 300)}`),
      { cause: error },
    );
  }
}

export function scoreFile(file: string): void {
  const parsed = ballotFile.safeParse(readJson(file));
  if (!parsed.success)
    throw new ButlerError(
      "invalid_request",
      `Wrong ballot file. ${describeFields(fieldErrors(parsed.error))}`,
    );
  console.log(
    JSON.stringify(scoreMeeting(parsed.data, parsed.data.rules ?? readSettings().council), null, 2),
  );
}
