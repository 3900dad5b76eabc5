<?php

declare(strict_types=1);

namespace Jobdock;

/** What cancelling did to one listener's job. */
enum Cancellation: string
{
    /** It will not start. */
    case Discarded = 'discarded';
    /** A host has it: its handler is told, and it will not be retried. */
    case Claimed = 'claimed';
    /** It had ended already. */
    case Ended = 'ended';
    /** A host of the first release has put it aside, and it will still run. */
    case NotFound = 'not_found';
}
