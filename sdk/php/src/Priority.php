<?php

declare(strict_types=1);

namespace Jobdock;

enum Priority: string
{
    case High = 'high';
    case Normal = 'normal';
    case Low = 'low';
}
