import { Button, Group, List, Modal, Stack, Text } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Replayed } from "../../../domain/contracts/replays";
import { Problem } from "../../components/page";
import { PageLink } from "../../components/text";
import { useSend } from "../../lib/api";
import { plural } from "../../lib/format";

const SHOWN_REASONS = 5;

/** A dry run first, since a replay spends money. */
export function ReplayFailed(): ReactNode {
  const plan = useSend<{ dryRun: true }, Replayed>("POST", "/tasks/replay");
  const replay = useSend<object, Replayed>("POST", "/tasks/replay");
  const result = replay.data ?? plan.data;
  const count = plural(result?.replayed.length ?? 0, "task");

  function open(): void {
    replay.reset();
    plan.mutate({ dryRun: true });
  }

  return (
    <>
      <Button variant="default" leftSection={<IconRefresh size={16} />} onClick={open}>
        Replay failed tasks
      </Button>
      <Modal opened={plan.isSuccess || plan.isError} onClose={plan.reset} title="Replay failed tasks">
        <Stack>
          {result && <Outcome {...result} />}
          <Problem>{replay.error?.message ?? plan.error?.message}</Problem>
          <Group justify="flex-end">
            {result?.dryRun && result.replayed.length > 0 ? (
              <Button loading={replay.isPending} onClick={() => replay.mutate({})}>
                Replay {count}
              </Button>
            ) : (
              <Button variant="default" onClick={plan.reset}>
                Done
              </Button>
            )}
          </Group>
        </Stack>
      </Modal>
    </>
  );
}

function Outcome({ dryRun, replayed, skipped, more }: Replayed): ReactNode {
  const count = plural(replayed.length, "task");
  return (
    <>
      <Text size="sm" role="status">
        {replayed.length === 0
          ? "There is no failed task that can be replayed."
          : dryRun
            ? `${count} can go on. Finished steps are not paid for again.`
            : `Replaying ${count}, one after another.`}
        {more && " More are left for another round."}
        {skipped.length > 0 && ` ${plural(skipped.length, "task")} can't be replayed, such as:`}
      </Text>
      {skipped.length > 0 && (
        <List size="sm">
          {skipped.slice(0, SHOWN_REASONS).map(({ id, reason }) => (
            <List.Item key={id}>
              <PageLink to={`/tasks/${id}`} inherit underline="always">
                {id.slice(0, 8)}
              </PageLink>
              : {reason}
            </List.Item>
          ))}
        </List>
      )}
    </>
  );
}
