<?php

// Stand-ins that serialize as think-orm's models and think-queue's jobs do, since Debian has no package of them.

declare(strict_types=1);

namespace think {
    // Versions 2 and 3.
    abstract class Model
    {
        protected string|array $pk = 'id';
        protected array $hidden = ['password'];
        private array $origin;

        public function __construct(private array $data)
        {
            $this->origin = $data;
        }
    }
}

namespace think\model {
    class Collection
    {
        public function __construct(protected array $items)
        {
        }
    }
}

namespace app\model {
    class User extends \think\Model
    {
        protected string|array $pk = 'uid';
    }

    class Stock extends \think\Model
    {
        protected string|array $pk = ['shop', 'sku'];
    }

    // Version 4.
    class Coupon
    {
        public function __construct(private array $row)
        {
        }

        public function __serialize(): array
        {
            return ['get' => [], 'data' => $this->row, 'origin' => $this->row, 'relation' => [], 'withAttr' => []];
        }
    }
}

namespace app\job {
    class Ship
    {
        public function __construct(public array $what)
        {
        }
    }

    function entry(object $job): string
    {
        return json_encode([
            'job' => 'think\queue\CallQueuedHandler@call',
            'data' => ['commandName' => $job::class, 'command' => serialize($job)],
        ]);
    }
}
