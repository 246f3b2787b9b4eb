import { Alert, Badge, Button, Code, CopyButton, Group, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import type { ApiKey, User } from "../../../domain/contracts/users";
import { Dialog } from "../../components/form";
import { Listing } from "../../components/listing";
import { useSend } from "../../lib/api";
import { formatTime } from "../../lib/format";
import { Row } from "./parts";

const REVOKING =
  "Whatever uses this key is refused from its next request on. That includes this console, if you signed in with it.";

export function NewKey({ value }: { value: string }): ReactNode {
  return (
    <Alert title="Copy this key now. It is shown only once.">
      <Group gap="xs">
        <Code style={{ overflowWrap: "anywhere", userSelect: "all" }}>{value}</Code>
        <CopyButton value={value}>
          {({ copied, copy }) => (
            <Button variant="default" size="xs" onClick={copy}>
              {copied ? "Copied" : "Copy"}
            </Button>
          )}
        </CopyButton>
      </Group>
    </Alert>
  );
}

export function Keys({ user, onClose }: { user: User; onClose: () => void }): ReactNode {
  const path = `/users/${user.id}/keys`;
  const make = useSend<undefined, { key: string }>("POST", path);
  return (
    <Dialog title={`Keys of ${user.name}`} onClose={onClose}>
      <Stack gap="sm">
        <Listing<ApiKey> path={path} empty="No keys.">
          {({ id, createdAt, revokedAt }) => (
            <Row
              key={id}
              name={`Key ${id.slice(0, 8)}`}
              badges={revokedAt && <Badge variant="default">revoked</Badge>}
              detail={`Made ${formatTime(createdAt)}`}
              what={`key ${id.slice(0, 8)}`}
              deletion={!revokedAt && { verb: "Revoke", path: `${path}/${id}`, consequence: REVOKING }}
            />
          )}
        </Listing>
        {make.data && <NewKey value={make.data.key} />}
        {make.error && <Alert color="red">{make.error.message}</Alert>}
        <Button ml="auto" loading={make.isPending} onClick={() => make.mutate(undefined)}>
          Make a key
        </Button>
      </Stack>
    </Dialog>
  );
}
