export interface StatusDetails {
  retryAfterSeconds?: number;
  causes?: { reason?: string; message?: string; field?: string }[];
}

export interface ApiStatus {
  code?: number;
  reason?: string;
  message?: string;
  details?: StatusDetails;
}

/** The API server answered, and said no. */
export class ApiError extends Error {
  readonly status: number;
  readonly reason: string;
  readonly details: StatusDetails | undefined;

  constructor({ code = 500, reason = '', message, details }: ApiStatus) {
    super(message ?? `the API server answered with status ${code}`);
    this.status = code;
    this.reason = reason;
    this.details = details;
  }
}

/** The API server did not answer. A write may or may not have been made. */
export class ConnectionError extends Error {
  constructor(server: string, cause: Error) {
    super(`cannot reach the API server at ${server}: ${cause.message || (cause as { code?: string }).code}`, { cause });
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A webhook may refuse with any status, which then does not have its usual meaning. */
export function isDeniedByWebhook(error: unknown): boolean {
  return error instanceof ApiError && error.message.startsWith('admission webhook ');
}

/** The server is too busy. An eviction that a disruption budget or a webhook refuses can have the same status. */
export function isThrottled(error: unknown): boolean {
  if (!hasStatus(error, 429) || isDeniedByWebhook(error)) return false;
  return !error.details?.causes?.some(({ reason }) => reason === 'DisruptionBudget');
}
