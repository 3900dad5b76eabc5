<?php

declare(strict_types=1);

namespace Jobdock;

use DateTimeImmutable;
use LogicException;
use Redis;
use RedisCluster;
use RedisClusterException;
use RedisException;

/**
 * Sends messages to the inbox and reads status, on a phpredis connection of the caller's.
 *
 * The connection's prefix, serializer and compression are neither used nor changed. Between multi() and
 * exec(), a message is sent with the rest of the transaction, and its reply is one of those of exec().
 */
final class Client
{
    /** @param string $namespace as in jobdock.json */
    public function __construct(
        private readonly Redis|RedisCluster $redis,
        private readonly string $namespace = 'jobdock',
    ) {
    }

    /**
     * Give an id to ask for the status later, and to make it safe to send the event again.
     *
     * @throws InvalidMessage
     * @throws Unavailable
     */
    public function emit(
        string $event,
        mixed $data,
        int|string|null $id = null,
        ?string $traceId = null,
        int|float $delaySeconds = 0,
    ): void {
        $this->send(Message::event($event, $data, $id, $traceId, $delaySeconds));
    }

    /**
     * Sends one job straight to a queue, with no event.
     *
     * @throws InvalidMessage
     * @throws Unavailable
     */
    public function enqueue(
        string $job,
        string $queue,
        mixed $data,
        ?string $traceId = null,
        int|float $delaySeconds = 0,
    ): void {
        $this->send(Message::job($job, $queue, $data, $traceId, $delaySeconds));
    }

    /**
     * Sends all of the messages, or none.
     *
     * @throws Unavailable
     */
    public function send(Message ...$messages): void
    {
        if ($messages !== []) {
            $texts = array_map(fn (Message $message): string => $message->toJson(), array_values($messages));
            $this->call('RPUSH', $this->inboxKey(), ...$texts);
        }
    }

    /** For a Lua script that pushes Message::toJson() by itself. */
    public function inboxKey(): string
    {
        return $this->key('inbox');
    }

    /**
     * Null if the event is unknown, expired, not tracked, or still in the inbox or the outbox.
     *
     * @throws Unavailable
     * @throws UnknownFormat
     */
    public function status(string $event, int|string $id): ?Status
    {
        if ($this->redis->getMode() !== Redis::ATOMIC) {
            throw new LogicException('a status cannot be read inside multi() or pipeline(); call exec() first');
        }
        $script = file_get_contents(__DIR__ . '/status.lua');
        $rows = $this->call('EVAL', $script, '1', $this->key('format'), $event, (string) $id);
        if (!is_array($rows)) {
            throw new UnknownFormat("the namespace is stored in format $rows; upgrade the package jobdock/jobdock");
        }
        $listeners = [];
        foreach ($rows as [$listener, $state, $attempts, $position, $duplicate, $detail, $queue, $paused, $dueMs]) {
            $isDone = State::from($state) === State::Done;
            $text = $detail === '' ? null : $detail;
            $listeners[$listener] = new ListenerStatus(
                state: State::from($state),
                attempts: $attempts,
                position: $position,
                duplicate: $duplicate === 1,
                result: $isDone ? self::decodeResult($text) : null,
                error: $isDone ? null : $text,
                queue: $queue === '' ? null : $queue,
                paused: $paused === 1,
                dueAt: $dueMs === 0 ? null : new DateTimeImmutable(sprintf('@%.3F', $dueMs / 1000)),
            );
        }
        ksort($listeners, SORT_STRING);
        return $listeners === [] ? null : new Status($listeners);
    }

    /** A plugin in C may return text that is no JSON. */
    private static function decodeResult(?string $text): mixed
    {
        $value = json_decode($text ?? 'null', true, flags: JSON_BIGINT_AS_STRING);
        return json_last_error() === JSON_ERROR_NONE ? $value : $text;
    }

    private function key(string $name): string
    {
        return '{' . $this->namespace . '}:' . $name;
    }

    /** phpredis throws for some of Redis's errors, and returns false for the others. */
    private function call(string ...$words): mixed
    {
        try {
            $reply = $this->redis instanceof RedisCluster
                ? $this->redis->rawCommand($this->inboxKey(), ...$words)
                : $this->redis->rawCommand(...$words);
        } catch (RedisException | RedisClusterException $error) {
            throw new Unavailable("Redis: {$error->getMessage()}", previous: $error);
        }
        if ($reply === false) {
            throw new Unavailable("Redis: {$this->redis->getLastError()}");
        }
        return $reply;
    }
}
