import { ApplicationFailure, isCancellation, TemporalFailure, TerminatedFailure } from "@temporalio/workflow";
import type { Failure } from "../domain/contracts/workflow";
import type { ErrorCode } from "../domain/error-codes";

export function describeFailure(error: unknown): Failure {
  if (isCancellation(error)) return { code: "cancelled", message: "It was cancelled." };
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof TerminatedFailure)
      return { code: "terminated", message: "It was terminated in Temporal." };
    if (cause instanceof ApplicationFailure && cause.type) {
      const agentId = cause.details?.[0] as string | undefined;
      return { code: cause.type as ErrorCode, message: cause.message, agentId };
    }
  }
  return { code: "internal_error", message: error instanceof Error ? error.message : String(error) };
}

/** Anything but Temporal's own failures would make it retry the workflow task for ever, in silence. */
export function toTemporalFailure(error: unknown): TemporalFailure {
  if (isCancellation(error) && error instanceof TemporalFailure) return error;
  const { code, message, agentId } = describeFailure(error);
  return ApplicationFailure.nonRetryable(message, code, agentId);
}
