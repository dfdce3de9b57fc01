package allotter.yarn.oracle;

/** A way to make YARN behave as the engine is documented to. The Rust side's {@code trace.rs} has their rows. */
enum Concession {
  /** YARN chooses each app, and its container goes to the node that the engine chose for that app. */
  HEARTBEATS,
  /** No node is reserved, on either side, but one on which the CapacityScheduler has just killed. */
  RESERVATIONS,
  /** No ask waits for the nodes that it prefers, on either side. */
  LOCALITY_DELAYS,
  /** An app whose next container would pass a maximum steps aside. */
  OVERTAKING,
  /** Only the users who want a label's nodes divide them. */
  USERS_BY_PARTITION,
  /** Limits and maxima are compared by shares of the node's partition. */
  LIMITS_BY_PARTITION,
  /** Where there are GPUs, a leaf's only active user, if of a weight under 1, is held by nothing but the factor. */
  SOLE_USERS,
  /** A user's record outlasts an app that ends while a limit on running apps holds it. */
  FORGOTTEN_USERS,
  /** An app's workers count as demand before its master runs. */
  EARLY_ASKS,
  /** In a type where a fair leaf has no share, its limit on masters has a floor. */
  MASTER_FLOORS,
  /** A leaf's fair order goes by what the apps hold in the node's partition. */
  APPS_BY_PARTITION,
  /** An ask borrows what no owner can use, without missing any chance first and under no user limit. */
  BORROWING,
  /** No absolute guarantee or maximum is more than was written, in any type. */
  ABSOLUTE_AMOUNTS,
  /** A reload forgets the weights and shares that were worked out before it. */
  STALE_SETTINGS,
  /** A grant goes to the engine's app, if by YARN's figures that app is owed the room. */
  OWED_ROOM,
  /** An unmanaged master is not charged, and waits for no limit on masters. */
  UNMANAGED_MASTERS,
  /** Each user is held to their own limit on masters. */
  OWN_MASTER_LIMITS,
  /** A fair leaf's fraction for masters is no more than was written. */
  EXACT_FRACTIONS,
  /** The limit on a user's masters divides by the users who have an app in the leaf. */
  USERS_OF_MASTERS,
  /** An app asks for nothing until it is active, so its user does not count as active. */
  WAITING_USERS,
  /** The limits on masters are worked out again whenever apps come or go. */
  FRESH_MASTER_LIMITS,
  /** No app is credited with more than its leaf lacks of its minimum. */
  MIN_SHARE_DEFICIT,
  /** Nothing is preempted for an app that may not use the room, or that no capacity queue is owed. */
  NEEDLESS_KILLS,
  /** Under drf, a queue of weight 0 comes last once it has its minimum. */
  ZERO_WEIGHTS,
  /** Nothing is preempted for an app or a leaf that lacks only one more container, which rounding can decide. */
  ROUNDED_SHARES,
  /** An app is starved only if it is so in every type, and a victim need keep its share in only one. */
  SHARES_BY_TYPE,
  /** The count of containers to take for a fair share covers vcores too. */
  COUNT_BY_TYPE,
  /** An app takes no more memory ahead of the others than was freed for it. */
  FREED_ROOM,
  /** The engine's victims go first, if YARN's rules allow each. YARN may then preempt more. */
  FAIR_VICTIMS,
  CAPACITY_VICTIMS
}
