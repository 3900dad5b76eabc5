<?php

// Usage: producer.php inbox|outbox PIPE, after the release's tests/php/bootstrap.php, which loads its package.
// Each line of the pipe is a list of {event, id, data}; it prints a line once they are sent.

declare(strict_types=1);

$sendToInbox = function (array $events): void {
    $client = new Jobdock\Client(redis());
    $client->send(...array_map(fn (array $event): Jobdock\Message => Jobdock\Message::event(...$event), $events));

    // The first event has two listeners, and keeps their status.
    while (($status = $client->status($events[0]['event'], $events[0]['id'])) === null) {
        usleep(5000);
    }
    if (count($status->listeners) !== 2) {
        throw new UnexpectedValueException('the status is ' . json_encode($status));
    }
};

$sendToOutbox = function (array $events): void {
    $pdo = pdo(getenv('JOBDOCK_TEST_DATABASE'));
    $outbox = new Jobdock\Outbox($pdo);
    $pdo->beginTransaction();
    foreach ($events as $event) {
        $outbox->emit(...$event);
    }
    $pdo->commit();
};

$send = $argv[1] === 'inbox' ? $sendToInbox : $sendToOutbox;
$pipe = fopen($argv[2], 'r');
while (($line = fgets($pipe)) !== false) {
    $send(json_decode($line, true, flags: JSON_THROW_ON_ERROR));
    echo "sent\n";
}
